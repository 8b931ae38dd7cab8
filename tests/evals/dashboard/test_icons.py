from xml.etree import ElementTree

from evals.dashboard.templatetags import ui


def test_every_icon_of_the_set_takes_our_size_and_is_hidden_from_screen_readers():
    names = [name.removesuffix(".svg") for name in ui._ICONS.namelist()]
    assert len(names) > 1000
    for name in names:
        drawn = ElementTree.fromstring(ui.icon.__wrapped__(name, 18)).attrib
        assert [drawn.get(key) for key in ("width", "height", "class", "aria-hidden")] == ["18", "18", "icon", "true"]
