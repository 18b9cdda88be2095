from tests.support.needs import VXML
from tests.support.phone_call import check_phone_call


def test_a_softphone_keys_speaks_and_stays_silent_and_the_simulator_agrees(tmp_path):
    check_phone_call(VXML, tmp_path)
