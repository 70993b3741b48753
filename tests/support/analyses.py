"""Invented analyses, from small to as large and awkward as presentation must bear."""

import random

from qreferee.findings import (
    Alarm,
    Amendment,
    Analysis,
    Audit,
    Column,
    Exhibits,
    Figure,
    Finding,
    Panel,
    Series,
    Slice,
    Table,
)

KINDS = ["intervals", "lines", "points", "bars", "heatmap"]
CAVEAT = "The pictures come from a lossy copy."
AWKWARD = [
    '[a] *b* _c 5% d&e #f \\input{g} $h^2$ ~i <j> |k| "l" -- !`',
    "<script>alert(1)</script> =1+1",
    "_first\n\nsecond\x00\x1b\u202e",
    "η Δ ≤ × − ± R² café Łódź",
    "Жук 中 عربى 🙂",
    "a_name_" + "W" * 50,
]


def finding(claim="advantage", count=2, **changes):
    rng = random.Random(claim)
    slices = []
    for index in range(count):
        gap = rng.gauss(0.012, 0.02)
        verdict = "supported" if gap > 0.015 else "unsupported" if gap < 0.003 else "inconclusive"
        slices.append(
            Slice(
                label=f"digits, rank {8 * (index + 1)}",
                verdict=verdict,
                reason="The interval was compared with zero and the minimum effect.",
                estimate=gap,
                ci_low=gap - 0.012,
                ci_high=gap + 0.012,
                p_value=1e-9,
                p_adjusted=0.02,
                min_effect=0.015,
                detectable=0.017,
                against="rff",
            )
        )
    fields = {
        "claim": claim,
        "kind": "superiority",
        "verdict": "inconclusive",
        "sentence": "The study cannot tell whether ising beats its hardest matched rival.",
        "quantity": "gap in balanced accuracy",
        "slices": slices,
    }
    return Finding(**fields | changes)


def figure(kind, panels=1, series=3, x=(4.0, 8.0, 16.0, 32.0), **changes):
    rng = random.Random(kind)

    def points(index):
        y = [rng.gauss(0.01 * index, 0.01) for _ in x]
        low, high = [v - 0.01 for v in y], [v + 0.01 for v in y]
        return Series(label=f"arm {index}", x=list(x), y=y, low=low, high=high)

    fields = {
        "name": kind,
        "caption": f"Gaps as {kind}.",
        "kind": kind,
        "x_label": "rank",
        "y_label": "gap in accuracy",
        "panels": [
            Panel(
                title=f"set {index}",
                series=[points(i) for i in range(series)],
                guides={"minimum effect": 0.015},
            )
            for index in range(panels)
        ],
    }
    return Figure(**fields | changes)


def wide_table(rows=150):
    styles = ["text", "integer", "number", "signed", "scientific", "p", "interval"]
    styles += ["interval", "number", "signed", "number", "text"]
    rng = random.Random(0)

    def value(style, row):
        return {
            "text": f"fashion_mnist row{row}x",
            "integer": row,
            "interval": [-rng.random(), rng.random()],
        }.get(style, rng.random() ** 4)

    return Table(
        name="wide",
        caption="Many rows and columns.",
        columns=[Column(heading=f"Heading {i}c", style=style) for i, style in enumerate(styles)],
        rows=[[value(style, row) for style in styles] for row in range(rows)],
    )


def analysis(**changes):
    fields = {
        "study": "demo",
        "question": "Does an Ising reservoir beat classical feature maps of the same width?",
        "draft": False,
        "headline": "Neither claim is supported. The best challenger, svm, scores 0.981.",
        "findings": [finding(), finding("entanglement")],
        "audits": [
            Audit(name="Equal width", passed=True, detail="Every matched arm has 108 columns."),
            Audit(name="Equal trials", passed=False, detail="esn ran 15 of 16 trials."),
        ],
        "alarms": [Alarm(name="Edge of range", detail="rff chose its largest bandwidth.")],
        "exhibits": Exhibits(),
        "methods": "Each arm was tuned with 16 trials on validation rows.",
        "caveats": [CAVEAT],
        "credits": ["Invented numbers, for testing."],
        "provenance": {"protocol": "ab12" * 16},
        "amendments": [
            Amendment(
                reason="A rival was missing.",
                previous="cd34" * 16,
                results_existed=True,
                changes=["arms.esn: added"],
            )
        ],
    }
    return Analysis(**fields | changes)


def awkward_analysis():
    """Awkward text in every field that can hold it."""
    text = " ".join(AWKWARD)
    panel = Panel(
        title=AWKWARD[0],
        series=[Series(label=label, x=AWKWARD, y=[1, 2, None, 4, 5, 6]) for label in AWKWARD],
        guides={"_$guide$": 2},
    )
    exhibits = Exhibits(
        tables=[
            Table(
                name="awkward",
                caption=text,
                columns=[Column(heading=heading) for heading in AWKWARD[:3]],
                rows=[[label] * 3 for label in AWKWARD],
            )
        ],
        figures=[
            figure(kind, caption=text, x_label=AWKWARD[3], y_label=AWKWARD[4], panels=0).model_copy(
                update={"panels": [panel]}
            )
            for kind in ("intervals", "bars", "heatmap")
        ],
        numbers={label: label for label in AWKWARD},
    )
    slices = [
        Slice(label=label, verdict="mixed", reason=label, against=label, estimate=0.1)
        for label in AWKWARD
    ]
    return analysis(
        question=text,
        headline=text,
        methods=text,
        findings=[finding(sentence=text, quantity=AWKWARD[0], slices=slices, remarks=AWKWARD[:2])],
        audits=[Audit(name=text, passed=True, detail=text)],
        alarms=[Alarm(name=text, detail=text)],
        exhibits=exhibits,
        caveats=[text],
        credits=[text],
        provenance={text: text},
        amendments=[Amendment(reason=text, previous=text, results_existed=False, changes=[text])],
    )
