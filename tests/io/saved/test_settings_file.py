import pytest

from napari_gops.io.saved.settings_file import read_settings, write_settings
from napari_gops.motion.settings import MotionSettings, TrackerSettings


def test_settings_come_back_as_saved(tmp_path):
    settings = MotionSettings(n_motions=3, method="paper", tracker=TrackerSettings(last_frame=9))
    write_settings(tmp_path / "s.json", settings)
    assert read_settings(tmp_path / "s.json", MotionSettings) == settings


def test_a_typed_file_may_leave_settings_out_and_have_a_byte_order_mark(tmp_path):
    (tmp_path / "s.json").write_text('{"n_motions": "3"}\r\n', encoding="utf-8-sig")
    assert read_settings(tmp_path / "s.json", MotionSettings) == MotionSettings(n_motions=3)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b'{"motions": 3}', "no setting called motions"),
        (b'{"tracker": {"first_frame": -1}}', "tracker.first_frame is -1: input should be greater"),
        (b'{"sensitivity": 0,5}', "line 1 column 19"),
        (b"", "Invalid JSON"),
        (b'{"n_motions": 2, "n_motions": 3}', "n_motions occurs twice"),
        (b'{"tracker": {"window": 9}, "tracker": {}}', "tracker occurs twice"),
        (b'{"analysis": {"zones": {"arm": [], "arm": []}}}', "analysis.zones.arm occurs twice"),
        (rb'{"analysis": {"lines": {"\u00e9": [], "e\u0301": []}}}', "analysis.lines.é occurs twice"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_fault_is_named(tmp_path, contents, message):
    (tmp_path / "s.json").write_bytes(contents)
    with pytest.raises(ValueError, match=rf"s\.json.*{message}"):
        read_settings(tmp_path / "s.json", MotionSettings)


def test_a_zone_and_a_line_may_share_a_name(tmp_path):
    places = '{"zones": {"a": [[0, 0], [5, 0], [5, 5]]}, "lines": {"a": [[0, 0], [5, 0]]}}'
    (tmp_path / "s.json").write_text(f'{{"analysis": {places}}}')
    assert read_settings(tmp_path / "s.json", MotionSettings).analysis.lines == {"a": ((0, 0), (5, 0))}
