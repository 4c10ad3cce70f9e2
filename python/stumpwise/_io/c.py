"""Writes a model as one C99 file: constant tables, and a few loops over them."""

import re
import textwrap

import numpy as np

from .. import _core
from .._data.cells import kind_of_levels, read_level
from .._model.flat import FlatTree
from .._model.native import NativeModel
from .._util.checks import refusal
from .c_source import Source, quoted, string
from .parts import Lookup, Parts, leaf_scores, read_parts

_LEVEL = """
    /* The level that a code stands for, or `count` if it is unknown. */
    static long ${name}_level($real code, long count) {
        return code >= 0 && code < ($real)count && code == ($real)(long)code ? (long)code : count;
    }
"""
_STEP = """
    /* The row's step on an axis. Step 0 is for missing values. */
    static long ${name}_step(long index, const $real *features) {
        const struct ${name}_axes_entry *axis = &${name}_axes[index];
        $real x = features[axis->feature];
        long low = 0, high = axis->count;
        if (isnan(x)) return 0;$category
        while (low < high) {
            long middle = (low + high) / 2;
            if (${name}_ends[axis->first + middle] < x) low = middle + 1;
            else high = middle;
        }
        return 1 + low;
    }
"""
_CATEGORY_STEP = """
    if (axis->is_category)
        return x == -1 ? 0 : ${name}_level_steps[axis->first + ${name}_level(x, high)];
"""
_ADD_CURVES = """
    for (i = 0; i < $count; i++) {
        long cell = ${name}_curves[i].first + ${name}_step(${name}_curves[i].axis, features);
        for (k = 0; k < $width; k++) sums[k] += ${name}_cells[cell * $width + k];
    }
"""
_ADD_PAIRS = """
    for (i = 0; i < $count; i++) {
        const struct ${name}_pairs_entry *pair = &${name}_pairs[i];
        long cell = pair->first + ${name}_step(pair->axis, features) * pair->n_last;
        cell += ${name}_step(pair->last_axis, features);
        for (k = 0; k < $width; k++) sums[k] += ${name}_cells[cell * $width + k];
    }
"""
_LEAF = """
    /* The row's leaf in a tree. A node from 0 up is a split, and -1 is the first leaf. */
    static long ${name}_leaf(long tree, const $real *features) {
        long node = ${name}_roots[tree];
        while (node >= 0) {
            const struct ${name}_splits_entry *split = &${name}_splits[node];
            $real x = features[split->feature];
            int is_left = isnan(x) ? split->missing_left : x <= split->threshold;$category
            node = is_left ? split->left : split->right;
        }
        return -1 - node;
    }
"""
_CATEGORY_SPLIT = """
    if (split->set >= 0) { /* The threshold is the number of levels. */
        long level = ${name}_level(x, (long)split->threshold);
        is_left = ${name}_sets[split->set + level / 8] >> level % 8 & 1;
    }
"""
_ADD_VOTES = """
    for (i = 0; i < $count; i++) {
        long leaf = ${name}_leaf(i, features);
        sums[$score] += ${name}_leaves[leaf];
    }
"""
_ADD_VECTORS = """
    for (i = 0; i < $count; i++) {
        long leaf = ${name}_leaf(i, features);
        for (k = 0; k < $width; k++) sums[k] += ${name}_leaves[leaf * $width + k];
    }
"""
_MEDIAN = """
    { /* The lowest value with half of the weight at or below it. */
        $real values[$count], low = -INFINITY, high = INFINITY;
        for (i = 0; i < $count; i++) values[i] = ${name}_leaves[${name}_leaf(i, features)];
        for (i = 0; i < $count; i++) {
            double weight = 0;
            if (values[i] <= low || values[i] >= high) continue;
            for (k = 0; k < $count; k++) weight += values[k] <= values[i] ? ${name}_weights[k] : 0;
            if (weight >= $half) high = values[i];
            else low = values[i];
        }
        sums[0] = high;
    }
"""
_LINKS = {
    "Identity": "out[0] = sums[0];",
    "Log": "out[0] = $exp(sums[0]);",
    "Logistic": """
        out[0] = 1 / (1 + $exp($scale * sums[0]));
        out[1] = 1 / (1 + $exp(-$scale * sums[0]));
    """,
    "Softmax": """
        {
            $real top = sums[0], total = 0;
            for (k = 1; k < $width; k++) top = sums[k] > top ? sums[k] : top;
            for (k = 0; k < $width; k++) total += out[k] = $exp($scale * (sums[k] - top));
            for (k = 0; k < $width; k++) out[k] /= total;
        }
    """,
}
_CODE = """
    $real ${name}_code(long feature, const char *text) {
        long low = 0, high = $count;
        if (!text) return NAN;
        while (low < high) {
            long middle = (low + high) / 2, order = ${name}_levels[middle].feature - feature;
            const unsigned char *a = (const unsigned char *)${name}_levels[middle].text;
            const unsigned char *b = (const unsigned char *)text;
            while (*a && *a == *b) a++, b++;
            if (order == 0) order = *a - *b;
            if (order == 0) return ($real)${name}_levels[middle].code;
            if (order < 0) low = middle + 1;
            else high = middle;
        }
        return -2;
    }
"""
_NO_CODE = """
    $real ${name}_code(long feature, const char *text) {
        (void)feature;
        return text ? -2 : NAN;
    }
"""


def to_c(model: NativeModel, name: str, float32: bool, has_offset: bool) -> str:
    """Return what the estimators' `to_c` describes."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise refusal("name", "ASCII letters, digits and _, starting with a letter", name)
    parts, source, header = read_parts(model, has_offset), Source(name, float32), model.header
    offset = " const $real *offset," * has_offset
    predict = source.code(f"void ${{name}}_predict(const $real *features,{offset} $real *out)")
    source.blocks += [_preface(model, name), "#include <math.h>"]
    source.add("$predict;\n$real ${name}_code(long feature, const char *text);", predict=predict)
    if any(model.features[index].kind == "category" for index in model.core.used_features()):
        source.add(_LEVEL)
    width = len(header.intercept)
    sums = [*_add_lookups(source, parts.lookups, width), *_add_trees(source, model, parts, width)]
    source.reals("intercept", header.intercept)
    start = ", ".join(map(source.real, parts.constant))
    scaled = f"sums[k] * {source.real(header.score_factor)} + ${{name}}_intercept[k]"
    link = "out[0] = 1;" if len(header.classes) == 1 else _LINKS[header.link]
    body = [
        source.code(f"$real sums[{width}] = {{{start}}};"),
        "long i, k;" if sums else "long k;\n(void)features;",
        *sums,
        source.code(f"for (k = 0; k < {width}; k++) sums[k] = {scaled}")
        + (" + offset[k];" if has_offset else ";"),
        source.code(link, width=width, scale=source.real(header.probability_scale)),
    ]
    source.blocks.append(predict + " {" + "".join(_nested(own, 1) for own in body) + "\n}")
    _add_code(source, model)
    return "\n\n".join(source.blocks) + "\n"


def _nested(code: str, depth: int) -> str:
    return "\n" + textwrap.indent(code, "    " * depth)


def _preface(model: NativeModel, name: str) -> str:
    lines = [
        f"Written by stumpwise {_core.__version__}. Do not compile it with -ffast-math.",
        "",
        f"{name}_predict takes {len(model.features)} features, and reads those below. NAN is a",
        f"missing value, dates and times are seconds, and {name}_code gives a category's number.",
        "",
    ]
    for index in model.core.used_features():
        feature = model.features[index]
        title = "" if feature.name is None else f", {quoted(feature.name.encode())}"
        lines.append(f"features[{index}]: {feature.kind}{title}")
    lines.append("")
    for index, label in enumerate(model.header.classes):
        lines.append(f"out[{index}]: the probability of {quoted(str(label).encode())}")
    if not model.header.classes:
        lines.append("out[0]: the value")
    return "/*\n" + "".join(f" * {line}".rstrip() + "\n" for line in lines) + " */"


def _add_lookups(source: Source, lookups: list[Lookup], width: int) -> list[str]:
    """Add their tables, and return the statements that sum them."""
    if not lookups:
        return []
    ends: list[float] = []
    level_steps: list[int] = []
    axes, places, by_rank, n_cells = [], {}, ([], []), 0  # type: ignore[var-annotated]
    for lookup in lookups:
        for axis in lookup.axes:
            if axis.key in places:
                continue
            places[axis.key] = len(axes)
            if axis.range is None:
                axes.append((axis.feature, len(level_steps), len(axis.level_steps) - 1, 1))
                level_steps += axis.level_steps.tolist()
            else:
                axes.append((axis.feature, len(ends), len(axis.thresholds), 0))
                ends += axis.thresholds.tolist()
        first, *last = lookup.axes
        more = [places[last[0].key], last[0].n_steps] if last else []
        by_rank[len(last)].append((n_cells, places[first.key], *more))
        n_cells += lookup.rows.size
    source.array("$real", "ends", map(source.threshold, ends))
    if level_steps:
        source.integers("level_steps", level_steps)
    source.records("axes", "feature, first, count, is_category", axes)
    source.reals("cells", np.concatenate([lookup.scores.ravel() for lookup in lookups]))
    source.add(_STEP, category=_nested(source.code(_CATEGORY_STEP), 1) if level_steps else "")
    statements = []
    for rows, name, fields, statement in (
        (by_rank[0], "curves", "first, axis", _ADD_CURVES),
        (by_rank[1], "pairs", "first, axis, last_axis, n_last", _ADD_PAIRS),
    ):
        if rows:
            source.records(name, fields, rows)
            statements.append(source.code(statement, count=len(rows), width=width))
    return statements


def _add_trees(source: Source, model: NativeModel, parts: Parts, width: int) -> list[str]:
    """The same for trees."""
    trees = parts.trees
    if not trees:
        return []
    _add_splits(source, model, trees)
    if any(len(values) > 1 for tree in trees for values in tree.values):
        source.reals("leaves", np.vstack([leaf_scores(t, width)[t.left < 0] for t in trees]))
        return [source.code(_ADD_VECTORS, count=len(trees), width=width)]
    source.reals("leaves", [value for tree in trees for values in tree.values for value in values])
    if parts.is_median:
        source.array("double", "weights", model.weights.tolist())
        return [source.code(_MEDIAN, count=len(trees), half=model.header.median_weight)]
    if width > 1:
        source.integers("scores", np.concatenate([t.score[t.left < 0] for t in trees]).tolist())
    score = source.code("${name}_scores[leaf]") if width > 1 else 0
    return [source.code(_ADD_VOTES, count=len(trees), score=score)]


def _add_splits(source: Source, model: NativeModel, trees: list[FlatTree]) -> None:
    splits: list[tuple[object, ...]] = []
    roots, sets, n_leaves = [], bytearray(), 0
    for tree in trees:
        is_leaf = tree.left < 0
        leaves, others = n_leaves + is_leaf.cumsum(), len(splits) - 1 + (~is_leaf).cumsum()
        numbers = np.where(is_leaf, -leaves, others).tolist()
        roots.append(numbers[0])
        n_leaves += int(is_leaf.sum())
        for node in np.flatnonzero(~is_leaf).tolist():
            feature, missing_left = int(tree.feature[node]), int(tree.missing_left[node])
            threshold, place = float(tree.threshold[node]), -1
            if (levels := tree.levels[node]) is not None:
                threshold, place = len(model.features[feature].levels), len(sets)
                is_left = np.append(np.isin(np.arange(threshold), levels), missing_left)
                sets += np.packbits(is_left, bitorder="little").tobytes()
            children = numbers[tree.left[node]], numbers[tree.right[node]]
            splits.append((source.threshold(threshold), feature, *children, place, missing_left))
    fields = "$real threshold, feature, left, right, set, missing_left"
    source.records("splits", fields, splits or [(0,) * 6])
    source.integers("roots", roots)
    if sets:
        source.array("unsigned char", "sets", sets)
    source.add(_LEAF, category=_nested(source.code(_CATEGORY_SPLIT), 2) if sets else "")


def _add_code(source: Source, model: NativeModel) -> None:
    """Add the function that finds a level among those of all the features, in their order."""
    entries = []
    for index in model.core.used_features():
        levels = model.features[index].levels
        is_text = kind_of_levels(levels) == "text"
        for code, level in enumerate(levels):
            text = (str(level) if is_text else read_level(level)[1]).encode()
            # No string can name a level that holds a NUL.
            if b"\0" not in text:
                entries.append((index, text, code))
    if entries:
        rows = [(string(text), index, code) for index, text, code in sorted(entries)]
        source.records("levels", "const char *text, feature, code", rows)
    source.add(_CODE if entries else _NO_CODE, count=len(entries))
