import pytest

from sfrl import SfrlError
from sfrl.tasks.files import read_tasks

FEATURES = ("target_0", "target_1", "target_2")
NAMES, WEIGHTS = ["café", "007"], [[1, 0, -0.5], [0, 0.25, 0]]
HEADER = "name,target_0,target_1,target_2\n"
CLEAN = HEADER + "café,1,0,-0.5\n007,0,0.25,0\n"
SAME = {
    "clean.csv": CLEAN.encode(),
    "excel.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "mac.csv": CLEAN.replace("\n", "\r").encode(),
    "german.csv": ("sep=;\n" + CLEAN.replace(",", ";").replace(".", ",")).encode(),
    "titled.csv": ("My tasks,,,\n,,,\n" + CLEAN + ",,,\n").encode(),
    "typed.CSV": "Task, Target 2, TARGET_1, target-0\n café , −0.5, 0, +1\n007,0,25%,0".encode(),
    "quoted.csv": (HEADER + '"café","1","0","-0,5"\n"007","0","2.5E-01","0"\n').encode(),
    "remarks.csv": (HEADER[:-1] + ",Remarks\ncafé,1,0,-0.5,check\n007,0,0.25,0,").encode(),
    "two_lines.csv": (HEADER[:-1] + ',Notes\ncafé,1,0,-0.5,"a, b\nc"\n007,0,0.25,0').encode(),
    "ticked.csv": (HEADER[:-1] + ",done\ncafé,1,0,-0.5,TRUE\n007,0,0.25,0,FALSE").encode(),
    "pandas.csv": ("," + HEADER + "0,café,1.0,0.0,-0.5\n1,007,0.0,0.25,0.0\n").encode(),
    "numpy.csv": b"# name,target_2,target_1,target_0\ncaf\xc3\xa9,-0.5,0,1\n007,0,0.25,0",
    "feature_in_title.csv": ("Best so far,target_1\n" + CLEAN).encode(),
    "headless.csv": CLEAN.removeprefix(HEADER).encode(),
    "list.json": b'[\n\t{"name": "caf\\u00e9", "w": [1, 0, -5e-1]},{"name":"007","target_1":0.25}]',
    "tabs.yaml": "café:\n\ttarget_0: 1\n\ttarget_2: -0.5\n007:\t[0, 0.25, 0]".encode(),
    "named.yaml": "tasks:\n  café: [1, 0, -.5]\n  007: {target_1: 0.25}\n".encode(),
}


def read(folder, name, data):
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return read_tasks(folder / name, FEATURES)


@pytest.mark.parametrize("name", SAME)
def test_files_as_people_save_them_give_the_same_tasks(tmp_path, name):
    tasks = read(tmp_path, name, SAME[name])
    assert (tasks.names, tasks.weights.tolist()) == (NAMES, WEIGHTS)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "0,0,1\n"),
        ("a.csv", "target_2\n1\n"),
        ("a.csv", "target_2,owner\n1,Ada\n"),
        ("a.csv", "target_2,0,0,1\n"),
        ("a.yaml", "- target_2"),
        ("a.json", "[[0,0,1]]"),
    ],
)
def test_names_and_unused_features_are_optional(tmp_path, name, text):
    tasks = read(tmp_path, name, text)
    assert (tasks.names, tasks.weights.tolist()) == (["target_2"], [[0, 0, 1]])


@pytest.mark.parametrize("name", ["ψ→α", "北京", "no", "=1+1", "${oc.env:HOME}", "🙂", "#1"])
def test_names_stay_text(tmp_path, name):
    assert read(tmp_path, "a.csv", f"{HEADER}{name},1,0,0").names == [name]
    assert read(tmp_path, "a.json", f'{{"{name}": [1, 0, 0]}}').names == [name]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", CLEAN + 'x,"1,000",0,0', "line 4: '1,000' could be"),
        ("a.csv", "a;0,5;0;0\nb;1.000;0;0", "line 2: '1.000' could be"),
        ("a.csv", CLEAN + "x,1,,0", "line 4: the weight of target_1 is ''"),
        ("a.csv", CLEAN + "x,1,0", "line 4: expected 4 cells"),
        ("a.csv", CLEAN + "x,1,0,0,5", "line 4: expected 4 cells"),
        ("a.csv", CLEAN + "x,1,NaN,0", "line 4: the weight of target_1 is 'NaN', not a finite"),
        ("a.csv", CLEAN + "Total,1,0.25,-0.5", "line 4: 'Total' could be"),
        ("a.csv", "a,b,c\n1,0,0", "line 1: no column is named"),
        ("a.csv", "1,0,0,0", "line 1: expected 3 cells"),
        ("a.csv", "NaN,0,0\n1,0,0", "line 1"),
        ("a.csv", "name,target_0,target_9\nx,1,0", "line 1: the column 'target_9'"),
        ("a.csv", "target_0,Target 0\n1,0", "line 1: two columns"),
        ("a.csv", CLEAN.encode("cp1252"), "line 2: .* Save the file as UTF-8"),
        ("a.csv", "a;1.000;0;0", "line 1: '1.000' could be"),
        ("a.csv", "1,000,1", "line 1: '000' could be"),
        ("a.csv", ",0,1,2\na,1.0,1.0,1.0", "line 1: .* column numbers"),
        ("a.csv", "0,1,2\n1.0,1.0,1.0", "line 1: .* column numbers"),
        ("a.csv", "task,1,2,3\ntarget_0,1,1,-1\ntarget_1,1,0,1", "line 1: .* column numbers"),
        ("a.csv", "task,a,b,c\ntarget_0,1,1,-1\ntarget_1,1,0,1", "line 1: no column is named"),
        ("a.csv", "task,10,20,30\ntarget_0,1,1,-1\ntarget_1,1,0,1", "line 1: 'task' could be"),
        ("a.csv", "target_0,1,1,-1\ntarget_1,1,0,1", "line 1: 'target_0' could be a task or a"),
        ("a.json", '{"target_0": [1, 1, 0], "target_1": [0, 1, 0]}', "line 1: 'target_0' could"),
        ("a.json", '{"name": "target_0", "w": [1, 1, 0]}', "line 1: expected a list"),
        ("a.csv", 'target_0,notes\n1,"open\n2,x\n3,y', "line 2: a quote is not closed"),
        ("a.csv", 'target_0,notes\n1,ok\n2,"open\n3,5"\n4,y', "line 3: a quote is not closed"),
        pytest.param("a.csv", 'target_0,notes\n1,"' + "2,x\n" * 40_000, "line 2: a quo", id="long"),
        ("a.csv", "name,target_0,targets_1\na,1,high", "line 1: the column 'targets_1'"),
        ("a.csv", "name,target_0,Ziel\na,1,TRUE\nb,1,FALSE", "line 1: the column 'Ziel'"),
        ("a.csv", "target_0,,target_2\n1,2,3", "line 1: the column ''"),
        ("a.csv", CLEAN + "# old,1,0,0", "line 4: '# old' could be"),
        ("a.csv", CLEAN + "Average,0.5,0.125,-0.25", "line 4: 'Average' could be"),
        ("a.csv", CLEAN + ",1,0.25,-0.5", "line 4: '' could be"),
        ("a.csv", "a,1,0,0\n" + CLEAN, "line 1: no column is named"),
        ("a.csv", "a;1;0;0\nb,1,0,0\nc,0,1,0", "line 1: no column is named"),
        ("a.csv", HEADER, "no tasks"),
        ("a.csv", "", "no tasks"),
        ("a.yaml", "a: [1, 0, 0]\na: [0, 1, 0]", "line 2: 'a' appears twice"),
        ("a.yaml", "- [1, 0, 0]\n- [1, 0]", "line 2 has length 2"),
        ("a.yaml", "- &a {w: *a}", "cannot read"),
        ("a.json", "[[1, 0, 0],\n[1, 0", "line 2"),
    ],
)
def test_an_ambiguous_or_broken_file_names_the_line(tmp_path, name, text, message):
    with pytest.raises(SfrlError, match=message):
        read(tmp_path, name, text)


def test_features_that_differ_only_in_case_are_never_mixed_up(tmp_path):
    (tmp_path / "a.csv").write_text("X,x\n1,2")
    assert read_tasks(tmp_path / "a.csv", ("x", "X")).weights.tolist() == [[2, 1]]
    (tmp_path / "a.csv").write_text("x 1,y\n1,2")
    with pytest.raises(SfrlError, match="the column 'x 1'"):
        read_tasks(tmp_path / "a.csv", ("x_1", "X_1", "y"))


def test_a_feature_called_name_is_not_taken_for_the_tasks_name(tmp_path):
    (tmp_path / "a.yaml").write_text("- {name: 1, size: 2}")
    with pytest.raises(SfrlError, match="line 1: `name` is a feature too"):
        read_tasks(tmp_path / "a.yaml", ("name", "size"))
