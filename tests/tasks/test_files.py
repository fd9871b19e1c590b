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
    "headless.csv": CLEAN.removeprefix(HEADER).encode(),
    "list.json": b'[\n\t{"name": "caf\\u00e9", "w": [1, 0, -5e-1]},{"name":"007","target_1":0.25}]',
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
        ("a.csv", CLEAN + "x,1,,0", "line 4: a weight is empty"),
        ("a.csv", CLEAN + "x,1,0", "line 4: expected 4 cells"),
        ("a.csv", CLEAN + "x,1,0,0,5", "line 4: expected 4 cells"),
        ("a.csv", CLEAN + "x,1,NaN,0", "line 4: 'NaN' is not a finite number"),
        ("a.csv", CLEAN + "Total,1,0.25,-0.5", "line 4: 'Total' could be"),
        ("a.csv", "a,b,c\n1,0,0", "line 1: no column is named"),
        ("a.csv", "1,0,0,0", "line 1: expected 3 cells"),
        ("a.csv", "NaN,0,0\n1,0,0", "line 1"),
        ("a.csv", "name,target_0,target_9\nx,1,0", "line 1: the column 'target_9'"),
        ("a.csv", "target_0,Target 0\n1,0", "line 1: two columns"),
        ("a.csv", CLEAN.encode("cp1252"), "line 2: .* Save the file as UTF-8"),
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
