"""Score a scikit-learn classifier on the topic's features, on unseen subjects.

Epochs of one person resemble each other, so folds that mix them flatter a
classifier. Here each subject is wholly in one fold.
"""

import argparse
import csv
import sys
from pathlib import Path

import eegstream
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def labelled(
    table: Path, features: list[eegstream.Feature]
) -> list[tuple[eegstream.Feature, str]]:
    """Pair features with labels, which never travel on the topics."""
    lines = table.read_text(encoding="utf-8-sig").lower().splitlines() or [""]
    rows = csv.DictReader(lines, delimiter=max(",;\t", key=lines[0].count))
    columns = rows.fieldnames or []
    key = next(
        (c for c in ("recording", "subject", "participant_id") if c in columns), None
    )
    if key is None or "label" not in columns:
        sys.exit(f"{table} needs the column label, and either recording or subject")
    labels: dict[str, str] = {}
    for row in rows:
        if row["label"] and labels.setdefault(row[key], row["label"]) != row["label"]:
            sys.exit(f"{table} gives {row[key]} two labels; add the column recording")

    def label(f: eegstream.Feature) -> str | None:
        if key != "recording":
            return labels.get(f.subject.lower())
        # eegctl publish appends a hash to a recording's name.
        return labels.get(f.stream.lower()) or labels.get(
            f.stream.lower().rpartition("-")[0]
        )

    return [(f, name) for f in features if (name := label(f))]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "labels", type=Path, help="a CSV or TSV table: label, and recording or subject"
    )
    parser.add_argument("--model", help="the model's ID, if the topic has several")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument(
        "--idle", type=float, default=2, help="seconds of silence that end reading"
    )
    args = parser.parse_args()

    found = [
        f for f in eegstream.features(idle=args.idle) if args.model in (None, f.model)
    ]
    found.sort(key=lambda f: f.id)  # Partitions arrive in any order.
    pairs = labelled(args.labels, found)
    if not pairs:
        sys.exit(f"{args.labels} labels none of the {len(found)} features found")
    if len(pairs) < len(found):
        print(
            f"leaving out {len(found) - len(pairs)} features without a label",
            file=sys.stderr,
        )
    rows = [f for f, _ in pairs]
    if len(models := sorted({f.model for f in rows})) > 1:
        sys.exit(
            f"features of different models cannot be mixed; give --model one of {models}"
        )
    if not all(f.subject for f in rows):
        sys.exit(
            "some features have no subject, so they cannot be grouped; publish with one"
        )
    posteriors = np.stack([f.posteriors for f in rows])
    labels = np.array([label for _, label in pairs])
    subjects = np.array([f.subject for f in rows])
    for label in np.unique(labels):
        if len(set(subjects[labels == label])) < 2 or len(set(labels)) < 2:
            sys.exit(
                "validation needs two classes or more, each with two subjects or more"
            )

    # The scaler is inside the pipeline, so it too sees only training subjects.
    # Without weights, holding a subject out would tilt the classifier against its class.
    classifier = make_pipeline(
        StandardScaler(),
        LogisticRegression(C=0.01, class_weight="balanced", max_iter=1000),
    )
    folds = StratifiedGroupKFold(
        min(args.folds, len(set(subjects))), shuffle=True, random_state=0
    )
    predicted = cross_val_predict(
        classifier, posteriors, labels, groups=subjects, cv=folds
    )

    wrong = predicted != labels
    for subject in np.unique(subjects):
        print(f"{subject}\t{wrong[subjects == subject].mean():.1%}")
    commonest = np.unique(labels, return_counts=True)[1].max() / len(labels)
    print(
        f"{len(rows)} epochs of {len(set(subjects))} subjects: error {wrong.mean():.1%}; "
        f"always guessing the commonest class gives {1 - commonest:.1%}"
    )


if __name__ == "__main__":
    try:
        main()
    except (OSError, eegstream.BrokerError) as error:
        sys.exit(str(error))
