"""Confirmation and repair, for fields under the property `vxml.confirm`.

`policy`, `belief`, `inquiry` and `utility` decide, and know nothing of VoiceXML.
`dialog`, `turn`, `leads` and `wording` carry the decisions out.
"""
