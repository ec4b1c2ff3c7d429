"""JUnit, SARIF, Markdown and HTML: each is valid, and what came from a model or a pass stays text in it."""

import json
import os
import pty
import struct
import subprocess
import tarfile
from html.parser import HTMLParser
from xml.etree import ElementTree

import jsonschema
import onnx.parser
import pytest
from conftest import DOWNLOADS, Irvet
from markdown_it import MarkdownIt

NAME = '</pre></svg><script>document.title="run"</script>&amp; ]]> "\\N ``` | [a](b) é\x07'

PASSES = f"""
def wrong(model):
    if any(node.op_type == "Exp" for node in model.graph.node):
        raise ValueError({NAME!r} + "\\n```\\n<b>bold</b> \\uffff\\ufffe {{0}}")
    for node in model.graph.node:
        if node.op_type == "Neg" and {NAME!r} in node.input:
            node.op_type = "Abs"
    return model
"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    (folder / "<i>&.py").write_text(PASSES)
    for op in ("Neg", "Exp"):
        model = onnx.parser.parse_model(
            f'<ir_version: 8, opset_import: ["": 18]> g (float[3] x) => (float[3] y) {{ y = {op}(x) }}'
        )
        model.graph.input[0].name = model.graph.node[0].input[0] = NAME
        onnx.save(model, folder / f"{op}.onnx")
    (folder / "irvet.toml").write_text('passes = "<i>&.py:wrong"\nmodels = ["Neg.onnx", "Exp.onnx"]\nseed = 1\n')
    assert Irvet(folder)("ci").returncode == 1
    return folder / "irvet-reports"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.links = [], "", []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("href", "src") and not value.startswith("#")]

    def handle_data(self, data):
        self.text += data


def test_junit(reports):
    (case,) = ElementTree.parse(reports / "junit.xml").iter("testcase")
    assert case.get("name") == "<i>&.py:wrong"
    assert NAME[:-1] in case.find("failure").text
    assert case.find("failure").text.count("VIOLATED") == 2


def test_sarif(reports):
    log = json.loads((reports / "findings.sarif").read_text())
    results = log["runs"][0]["results"]
    assert {result["ruleId"] for result in results} == {"same-values", "no-crash"}
    assert results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "%3Ci%3E%26.py"
    assert results[0]["locations"][0]["physicalLocation"]["region"]["startLine"] == 2
    assert len({result["partialFingerprints"]["primaryLocationLineHash"] for result in results}) == 2
    for result in results:
        assert "{{" in result["message"]["text"]
        assert {"{", "}"}.isdisjoint(result["message"]["text"].replace("{{", "").replace("}}", ""))
    for rule in log["runs"][0]["tool"]["driver"]["rules"]:
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))


def test_sarif_places_a_bug_from_the_repositorys_root_until_it_is_known(irvet, tmp_path):
    inner = tmp_path / "tools" / "gate"
    inner.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    (inner / "irvet.toml").write_text(
        'seed = 1\npasses = "cse"\ncases = 60\n[contracts.cse]\nensures = ["no-dead-code"]'
    )
    within = Irvet(inner)

    def results():
        within("ci")
        return json.loads((inner / "irvet-reports" / "findings.sarif").read_text())["runs"][0]["results"]

    place = results()[0]["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("tools/gate/irvet.toml", 2)
    within("ci", "--update-baseline")
    assert results() == []


SECRETS = {"a weight": "0.61803", "an input": "36.625", "the metadata": "Project Falcon"}
PRIVATE_PASSES = """
def needs_the_metadata(model):
    if model.metadata_props:
        raise ValueError(f"cannot take {model.metadata_props[0].value}")
    return model

def needs_the_weight(model):
    import onnx
    if any(abs(onnx.numpy_helper.to_array(w) - 0.6180339).min(initial=1) < 1e-6 for w in model.graph.initializer):
        model.graph.node[0].op_type = "Add"
    return model

def needs_neither(model):
    for node in model.graph.node:
        node.op_type = "Add" if node.op_type == "Mul" else node.op_type
    return model
"""


@pytest.mark.parametrize("name", ["needs_the_metadata", "needs_the_weight", "needs_neither"])
def test_nothing_that_ci_publishes_holds_parts_of_a_given_model(irvet, tmp_path, name):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 18]>
        g (float[2] x) => (float[2] y) <float[2] w = {0.6180339, 0.6180339}> { y = Mul(x, w) }""")
    model.metadata_props.add(key="owner", value=SECRETS["the metadata"])
    (tmp_path / "model" / "test_data_set_0").mkdir(parents=True)
    onnx.save(model, tmp_path / "model" / "model.onnx")
    given = onnx.helper.make_tensor("x", onnx.TensorProto.FLOAT, [2], [36.625, 36.625])
    onnx.save_tensor(given, tmp_path / "model" / "test_data_set_0" / "input_0.pb")
    (tmp_path / "mine.py").write_text(PRIVATE_PASSES)
    (tmp_path / "irvet.toml").write_text(f'passes = "mine.py:{name}"\nmodels = ["model"]\nseed = 1\n')

    for flags, code in (([], 1), (["--update-baseline"], 0), ([], 0)):
        run = irvet("ci", *flags)
        assert run.returncode == code, run.stdout
        files = [path for path in (tmp_path / "irvet-reports").rglob("*") if path.is_file()]
        published = b"".join(path.read_bytes() for path in [*files, *tmp_path.glob("*.toml")]) + run.stdout.encode()
        for secret in [*map(str.encode, SECRETS.values()), struct.pack("f", 0.6180339), struct.pack("f", 36.625)]:
            assert secret not in published
        if code == 1:
            assert any(path.name == "repro.py" for path in files) == (name == "needs_neither")
    (finding,) = (tmp_path / "irvet-findings").iterdir()
    assert irvet("replay", finding).returncode == 1


def test_sarif_keeps_to_its_schema(reports):
    with tarfile.open(DOWNLOADS / "sarif_om-1.0.4.tar.gz") as sources:
        schema = json.load(sources.extractfile("sarif_om-1.0.4/sarif-2.1.0-rtm.4.json"))
    jsonschema.validate(json.loads((reports / "findings.sarif").read_text()), schema)


def test_markdown(reports):
    page = Page(MarkdownIt("commonmark").enable("table").render((reports / "summary.md").read_text()))
    assert {"script", "b", "i", "a"}.isdisjoint(page.tags)
    assert (page.tags.count("pre"), page.tags.count("td")) == (2, 5)
    assert NAME[:-1] in page.text


def test_html_in_a_browser(reports, tmp_path):
    browser = [
        "chromium",
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        f"--user-data-dir={tmp_path}",
    ]
    run = subprocess.run(
        [*browser, "--dump-dom", (reports / "report.html").as_uri()], capture_output=True, text=True, timeout=120
    )
    page = Page(run.stdout)
    assert {"script", "b", "i"}.isdisjoint(page.tags)
    assert page.links == []
    # A crash has no graph after it.
    assert (page.tags.count("article"), page.tags.count("svg")) == (2, 3)
    assert "#ffd9a8" in run.stdout
    assert all(words in page.text for words in ("irvet: 2 new findings", NAME[:-1], "result 0[", "What each pass did"))


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_a_live_line_and_colour_unless_it_is_refused(reports, no_color):
    ours, theirs = pty.openpty()
    command = [Irvet(reports).path, "ci", "--time", "1", "--out", "live", "--html", os.devnull, "--junit", os.devnull]
    command += ["--sarif", os.devnull, "--markdown", os.devnull]
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    with (
        subprocess.Popen(command, cwd=reports.parent, stdout=theirs, stderr=theirs, env=environment),
        open(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        while b"new findings" not in shown:
            shown += screen.read(4096)
    assert b" a second, " in shown
    assert b"\r\x1b[K" in shown
    assert (b"\x1b[1;31mVIOLATED" in shown) == (not no_color)
