"""Edge lists as people save them, and the ways in which they go wrong."""

from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workdepth.graphs import GraphError, load_graph, read_graph

PLAIN = {(1, 2): 1, (2, 30): 1, (30, 1): 1}
WEIGHTED = {(1, 2): 0.5, (2, 30): -4, (30, 1): 1250}
NAMED = {("ann", "bo"): 1, ("bo", "cy"): 1, ("cy", "ann"): 1}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("lists") / "edges.txt"


def edges_in(path, text=None, **options):
    if text is not None:
        path.write_bytes(text.encode())
    matrix, ids = load_graph(path, return_ids=True, **options)
    assert matrix.has_canonical_format
    assert (matrix.indices.dtype, matrix.dtype) == (np.int32, np.float64)
    row_ids, col_ids = ids if isinstance(ids, tuple) else (ids, ids)
    assert list(row_ids) == sorted(row_ids)
    entries = matrix.tocoo()
    pairs = zip(row_ids[entries.row].tolist(), col_ids[entries.col].tolist(), strict=True)
    return dict(zip(pairs, entries.data, strict=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2\n2 30\n30 1", PLAIN),
        ("\ufeff1,2\r\n2,30\r\n\r\n30,1\r\n", PLAIN),
        ("1;2\r2;30\r30;1\r", PLAIN),
        ("1;2\r2;30\r\n30;1\n", PLAIN),
        ("time,a,b\n99,1,2\n98,2,30\n97,30,1\n", PLAIN),
        ("a,relation,b\n1,x,2\n2,y,30\n30,x,1\n", PLAIN),
        ("from,to,note\nann,bo,#N/A\nbo,cy,x\ncy,ann,y\n", NAMED),
        ("# the #N/A rows are gone\n1,2\n2,30\n30,1\n", PLAIN),
        ("Road network data\na b c\n1 2 .5\n2 30 -4\n30 1 1250\n", WEIGHTED),
        ("Zo\xeb,a\na,Zoe\u0308\n", {("Zo\xeb", "a"): 1, ("a", "Zo\xeb"): 1}),
        ("# a\n% b\n1\t2\n# c d\n2\t30\n30\t1 # last\n", PLAIN),
        ("  1   2 \n 2\t30\n30 1\t\n", PLAIN),
        ("1, 2\n2, 30\n30, 1\n", PLAIN),
        ("1,2,\n2,30,\n,,\n30,1,\n", PLAIN),
        ("My graph of 2024\n1 2\n2 30\n30 1\n", PLAIN),
        ("Friends\n\nwho,whom\n1,2\n2,30\n30,1\n", PLAIN),
        ("From Node\tTo Node\n1\t2\n2\t30\n30\t1\n", PLAIN),
        ('"target","source"\n"2","1"\n"30","2"\n"1","30"\n', PLAIN),
        ("1.0 2.0\n2.0 3e1\n30.0 1.0\n", PLAIN),
        ("src,dst,timestamp\n1,2,99\n2,30,98\n30,1,97\n", PLAIN),
        ("id,a,b\n7,1,2\n8,2,30\n9,30,1\n", PLAIN),
        (",0,1\n0,1,2\n1,2,30\n2,30,1\n", PLAIN),
        ("1 2 likes\n2 30 knows\n30 1 likes\n", PLAIN),
        ("1 2 .5\n2 30 -4\n30 1 1.25e3\n", WEIGHTED),
        ("1 2 0,5\n2 30 \N{MINUS SIGN}4\n30 1 1250\n", WEIGHTED),
        ("u;v;capacity\n1;2;0,5\n2;30;-4\n30;1;1250,0\n", WEIGHTED),
        ("Weight,Type,Source,Target\n.5,x,1,2\n-4,y,2,30\n1250,z,30,1\n", WEIGHTED),
        ("1 2 .5 1999\n2 30 -4 2000\n30 1 1250 2001\n", WEIGHTED),
        ("ann bo\nbo cy\n# x\ncy ann\n", NAMED),
        ("Friends,\nfrom,to\nann,bo\nbo,cy\ncy,ann\n", NAMED),
        ("gene1,gene2\nann, bo\nbo, cy\ncy, ann\n", NAMED),
        ("who,whom,times\nann,bo,1\nbo,cy,1\ncy,ann,1\n", NAMED),
        ('"Byron, Ada",Zoë B\nZoë B,NA\n', {("Byron, Ada", "Zoë B"): 1, ("Zoë B", "NA"): 1}),
        ("u v\nv w\n", {("u", "v"): 1, ("v", "w"): 1}),
        ("node1 node2\nnode2 node3\n", {("node1", "node2"): 1, ("node2", "node3"): 1}),
        ("a b\nc d\ne f\n", {("a", "b"): 1, ("c", "d"): 1, ("e", "f"): 1}),
        ("7 7\n", {(7, 7): 1}),
        (f"{2**70} 1\n1 5\n", {(str(2**70), "1"): 1, ("1", "5"): 1}),
    ],
)
def test_ordinary_lists_need_no_options(path, text, expected):
    assert edges_in(path, text) == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "no edges"),
        ("source,target\n", "no edges"),
        ("userId,movieId,rating,timestamp\n", "no edges"),
        ("source,target,weight\n-,-,kg\n1,2,3\n2,3,4\n", "line 2: '-' is not a whole number"),
        ("1,2\n#N/A,3\n4,5\n", "line 2: #N/A is a spreadsheet's error"),
        ("a;b\r\nb;#REF!\r\nc;a\r\n", "line 2: #REF! is a spreadsheet's error"),
        ("1 2\n\n# c\n2 x\n3 4\n", "line 4: 'x' is not a whole number"),
        ("x 2\n2 3\n3 4\n", "line 1: 'x'"),
        ("1 2\n" * 5000 + "3 4.5\n1 2\n", "line 5001: '4.5'"),
        ("a b\nb c\nc a\n" + "1 2\n" * 9, "'b' is not a whole number"),
        ("1 2\n3\n4 5\n", "line 2: expected 2 fields"),
        ("1 2\n3 4\n5 6\n4 5 6\n", "line 4: expected 2 fields"),
        ("a,b\nb,\nc,a\n", "line 2: a field is empty"),
        ('a,b\nb,"c\nc,a"\nd,a\n', "line 2: a quotation mark"),
        ("1 2 3\n2 3 nan\n4 5 1\n", "line 2: 'nan'"),
        ("1;2;1,250\n2;3;4\n", "line 1: '1,250'"),
        ("1 2\n3 4\n".encode("utf-16").decode("latin-1"), "UTF-16"),
        ("0 1 0\n1 0 1\n0 1 0\n", "dense matrix"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes_name_the_file_and_the_line(path, text, complaint):
    with pytest.raises(GraphError, match=rf"edges\.txt: .*{complaint}"):
        edges_in(path, text)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("3 2\n1 2\n2 3\n", {"size_line": True}, {(1, 2): 1, (2, 3): 1}),
        ("3 2\n1 2\n2 3\n", {"size_line": False}, {(3, 2): 1, (1, 2): 1, (2, 3): 1}),
        ("2 5 2\n0 4\n1 3\n", {"size_line": True}, {(0, 4): 1, (1, 3): 1}),
        ("who,whom\nann,bo\nbo,cy\ncy,ann\n", {"header": True}, NAMED),
        ("start,end\nstart,x\n", {"header": False}, {("start", "end"): 1, ("start", "x"): 1}),
        ("user,item\n1,1\n2,1\n", {"bipartite": True}, {(1, 1): 1, (2, 1): 1}),
        ("s,t,p,q\n1,2,3,4\n", {"columns": "t,1,Q"}, {(2, 1): 4}),
        ("1 2\n2 x\n", {"names": True}, {("1", "2"): 1, ("2", "x"): 1}),
        (
            "a b\nb 1\n1 2\n2 1\n",
            {"names": True},
            dict.fromkeys(zip("ab12", "b121", strict=True), 1),
        ),
        ("a,#b\n#b,c\n", {"names": True}, {("a", "#b"): 1, ("#b", "c"): 1}),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(path, text, options, expected):
    [option] = options
    with pytest.raises(GraphError, match=rf"--{option.replace('_', '-')}.*\({option}="):
        edges_in(path, text)
    assert edges_in(path, **options) == expected


def test_text_in_another_encoding_is_refused_as_such(path):
    path.write_bytes("Zoë,bo\nbo,cy\ncy,bo\n".encode("cp1252"))
    with pytest.raises(GraphError, match="save it as UTF-8"):
        load_graph(path)


def test_a_size_line_keeps_isolated_vertices_and_is_held_to_its_count(path):
    path.write_text("9 2\n1 2\n2 3\n")
    assert load_graph(path, size_line=True).shape == (9, 9)
    with pytest.raises(GraphError, match="declares 3 entries but has 2"):
        edges_in(path, "9 3\n1 2\n2 3\n", size_line=True)


def test_mirroring_doubles_nothing_and_keeps_zeros_and_negatives(path):
    edges = edges_in(path, "1 1 5\n1 2 3\n2 1 3\n2 3 -1\n3 4 0\n", symmetric=True)
    assert edges == {(1, 1): 5, (1, 2): 3, (2, 1): 3, (2, 3): -1, (3, 2): -1, (3, 4): 0, (4, 3): 0}


def test_notes_say_what_was_skipped_and_changed(path):
    path.write_text("Payments\nsrc,dst,date\n5,9,1\n5,9,2\n")
    notes = " | ".join(read_graph(path).notes)
    for fact in ("commas", "'Payments'", "ignored: 'date'", "renumbered", "1 repeated"):
        assert fact in notes


def test_what_other_libraries_write(path):
    network = nx.DiGraph([(u, v, {"weight": w}) for (u, v), w in WEIGHTED.items()])
    table = nx.to_pandas_edgelist(network)
    nx.write_edgelist(network, path)
    assert edges_in(path) == WEIGHTED
    nx.write_edgelist(nx.DiGraph(list(NAMED)), path)
    assert edges_in(path) == NAMED
    table.to_csv(path)
    assert edges_in(path) == WEIGHTED
    np.savetxt(path, table.to_numpy())
    assert edges_in(path) == WEIGHTED
    table.to_parquet(path.with_suffix(".parquet"))
    assert edges_in(path.with_suffix(".parquet")) == WEIGHTED
    pd.DataFrame(list(NAMED), columns=["a", "b"], dtype="category").to_parquet(
        path.with_suffix(".pq")
    )
    assert edges_in(path.with_suffix(".pq")) == NAMED


vertices = st.integers(-3, 12) | st.integers(10**12, 10**12 + 3)


@given(
    edges=st.lists(st.tuples(vertices, vertices, st.integers(-9, 9)), min_size=1, max_size=30),
    separator=st.sampled_from([" ", "\t", ",", ";", "|", ", ", "   "]),
    ending=st.sampled_from(["\n", "\r\n", " \n", "\n\n", "\n# note\n"]),
    header=st.sampled_from([[], [("source", "target", "weight")], [("a", "b", "c")]]),
    bipartite=st.booleans(),
)
def test_any_list_reads_as_a_counter_would(path, edges, separator, ending, header, bipartite):
    expected = Counter()
    for source, target, weight in edges:
        expected[source, target] += weight
    text = "".join(separator.join(map(str, row)) + ending for row in header + edges)
    assert edges_in(path, text, size_line=False, bipartite=bipartite) == dict(expected)
