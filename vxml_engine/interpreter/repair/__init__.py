"""Confirmation and repair, for fields under the property `vxml.confirm`.

`policy`, `belief`, `inquiry` and `utility` decide, and know nothing of VoiceXML.
The other modules carry the decisions out, under `dialog`.
"""
