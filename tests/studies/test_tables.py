from ranslice.studies import tables


def test_a_table_shows_means_intervals_bounds_and_failures(results_of):
    results = results_of(
        {
            "good": [{"reward": r, "curve": [r] * 200} for r in (0.25, 0.75)],
            "broken": [{"reward": 0.9}, None],
        },
        measures={"reward": None, "speed": {"of": "slots_to_target", "target": 0.5}, "typo": None},
    )
    failures, table = tables.study_tables(results)
    assert failures.rows == [["here", "broken", "1", "broke"]]
    assert table.rows[0][:3] == ["good", "0.500 (0.250 to 0.750)", "≥ 148 (1 of 2 never)"]
    assert table.rows[1][:2] == ["broken", "failed (1 of 2)"]
    means = tables.value_frames(results)["means"].set_index(["entry", "measure"])
    assert means.loc["broken", "reward"][["value", "low", "high"]].isna().all()


def test_a_measure_that_nothing_has_is_pointed_out(results_of):
    results = results_of({"a": [{"reward": 1}]}, measures=["reward", "rewad"])
    (warning,) = tables.warnings(results)
    assert "rewad" in warning


def test_names_stay_text_in_latex_and_markdown():
    table = tables.Table("a_b", ["[x]"], [[r"\input{y} 5% $z$ | <i>" + "\n# w"]])
    assert r"\textbackslash{}input\{y\} 5\% \$z\$ \textbar{}" in tables.latex([table], [])
    assert r"\caption{a\_b.}" in tables.latex([table], [])
    assert r"| \\input{y} 5% \$z\$ \| \<i> # w |" in tables.markdown([table], [])
