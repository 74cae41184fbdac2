import pytest

from twicelook.core.errors import InputError
from twicelook.photos.markets import load_market, market_names
from twicelook.photos.rules import Background, Size
from twicelook.photos.tips import how_to_shoot


def profile(tmp_path, text):
    (tmp_path / "shop.toml").write_text(text)
    return load_market(tmp_path / "shop.toml")


def test_every_shipped_rule_has_a_source():
    assert " ".join(market_names()) == "general amazon ebay etsy google shopify vinted walmart zalando"
    assert all(rule.source != "this profile" for name in market_names() for rule in load_market(name).rules)


def test_a_dated_rule_is_only_advice_until_its_day(tmp_path):
    rule = '[[rules]]\nkind = "size"\nside = "shortest"\nmin = {}\nstarts = {}\n'
    market = profile(tmp_path, rule.format(100, "2001-01-01") + rule.format(500, "2999-01-01"))
    assert [rule.min for rule in market.deciding(Size)] == [100]


def test_shooting_advice_follows_the_thresholds(tmp_path):
    market = profile(tmp_path, '[[rules]]\nkind = "product_pixels"\nmin = 777\n')
    assert market.name == "shop" and "777 px" in " ".join(how_to_shoot(market))


def test_a_cut_out_is_only_required_where_the_market_or_the_user_asks():
    assert not load_market("eBay").deciding(Background)
    assert load_market("ebay").with_cut_out().deciding(Background)
    assert not load_market("amazon").for_role("secondary").deciding(Background)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rules = [", "not a TOML profile"),
        ('[[rules]]\nkind = "fill"\nmin = 85', "rules 1 fill min"),
        ('[[rules]]\nkind = "whole"\ncolour = 1', "colour"),
        ('[[rules]]\nkind = "size"\nside = "width"\nmin = 9\nmax = 2', "min is above its max"),
        ('[[rules]]\nkind = "formats"\nallowed = ["gif"]', "JPEG or PNG"),
        ('main_name = "../{sku}"\nrules = []', "main_name"),
        ("format = 2\nrules = []", "format"),
    ],
)
def test_a_wrong_profile_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        profile(tmp_path, text)


def test_a_profile_may_spell_its_keywords_in_any_case(tmp_path):
    path = tmp_path / "shop.toml"
    path.write_text('[[rules]]\nkind = "Size"\nside = "LONGEST "\nlevel = "Advised"\nmin = 900\n')
    [rule] = load_market(path).rules
    assert (rule.kind, rule.side, rule.level) == ("size", "longest", "advised")
