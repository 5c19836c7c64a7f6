import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdfast.fuzzy import Rule
from pdfast.fuzzy.rules import HEDGES, KEYWORDS, Clause, Compound

names = st.text(min_size=1, max_size=4) | st.sampled_from(sorted(KEYWORDS))
hedges = st.lists(st.sampled_from(HEDGES), max_size=3).map(tuple)
clauses = st.builds(Clause, names, names, hedges, st.floats(1e-9, 10))
conditions = st.recursive(
    clauses,
    lambda part: (
        st.builds(Compound, st.sampled_from(["and", "or"]), st.tuples(part, part))
        | st.builds(Compound, st.just("not"), st.tuples(part))
    ),
    max_leaves=5,
)


@given(st.builds(Rule, conditions, st.tuples(clauses, clauses), st.floats(0, 1)))
def test_a_rule_reads_back_from_its_text(rule):
    assert Rule.parse(str(rule)) == rule


def test_not_binds_tighter_than_and_and_and_than_or():
    rule = Rule.parse("IF a IS x OR NOT b IS x AND c IS x THEN y IS z")
    assert rule == Rule.parse("if a is x or ((not (b is x)) and c is x) then y is z")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Expected 'if', but found the end"),
        ("if a is x", "Expected 'then'"),
        ("if a is very then y is z", "Expected a name .* found 'then'"),
        ("if (a is x then y is z", r"Expected '\)'"),
        ('if "a is x then y is z', "Expected a name"),
        ("if a is x then y is z or y is w", "Expected the end of the rule, but found 'or'"),
        ("if a is x then y is z with much", "Expected a number"),
        ("if a is x then y is z with 2", "between 0 and 1"),
        ("if a is x^0 then y is z", "must be positive"),
        ("if " + "(" * 5000, "nested 50 deep"),
    ],
    ids=range(10),
)
def test_bad_rules(text, message):
    with pytest.raises(ValueError, match=message):
        Rule.parse(text)


@settings(max_examples=300)
@given(st.integers(0, 20), st.integers(0, 2), st.sampled_from([*sorted(KEYWORDS), *'()^"x1', ""]))
def test_a_damaged_rule_is_read_or_refused(position, n_lost, token):
    text = "if not ( a is very x or b is y ^ 2 ) then c is z with 0.5"
    words = text.split()
    words[position : position + n_lost] = [token]
    try:
        rule = Rule.parse(" ".join(words))
    except ValueError:
        return
    assert Rule.parse(str(rule)) == rule
