"""From a frame of texts to a frame of predictions."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from corpusvec.jobs.model import Model, ModelRef
from corpusvec.pipeline.errors import DataError
from corpusvec.pipeline.ragged import Array, Ragged, offsets_of
from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.storage.corpus import carried

_DIGITS = 6


@dataclass(frozen=True)
class Predictor:
    """The columns that were asked for. It is small, and loads the models where it is called."""

    models: ModelRef
    top_k: int | None
    min_confidence: float
    probabilities: bool
    explain: bool
    carry: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.top_k is not None and self.top_k < 1:
            raise DataError("--top-k must be at least 1")
        if not 0 <= self.min_confidence <= 1:
            raise DataError("--min-confidence is a probability, from 0 to 1")

    def __call__(self, frame: pl.DataFrame) -> pl.DataFrame:
        model = self.models.load()
        batches = model.vector_model.batches(frame["text"].to_list())
        rows = pl.concat(self._predict(model, *batch) for batch in batches).with_columns(
            model=pl.lit(model.model_id), classifier=pl.lit(model.classifier_id)
        )
        rows.insert_column(0, frame["id"])
        return rows.with_columns(
            frame[carried(name)].alias(f"input_{name}" if name in rows.columns else name)
            for name in self.carry
        )

    def _predict(self, model: Model, tokens: TokenBlock, vectors: Array) -> pl.DataFrame:
        probabilities = model.classifier.probabilities(tokens, vectors)
        shown = probabilities.astype(np.float64).round(_DIGITS)
        names = pl.Series(model.classifier.classes, dtype=pl.String)
        chosen = model.classifier.decide(probabilities)
        decide = self._several if model.classifier.multi_label else self._one
        columns = decide(names, chosen, shown)
        columns["empty"] = pl.Series(model.vector_model.known_tokens(tokens) == 0)
        if self.top_k:
            columns["top"] = _top(names, probabilities, shown, self.top_k)
        if self.probabilities:
            columns |= {f"probability_{n}": pl.Series(shown[:, i]) for i, n in enumerate(names)}
        if self.explain:
            strongest = _strongest(chosen, probabilities)
            columns["words"] = _words(
                model.classifier.explain(tokens, model.vector_model, strongest)
            )
        return pl.DataFrame(columns)

    def _one(self, names: pl.Series, chosen: Ragged, shown: Array) -> dict[str, pl.Series]:
        confidence = shown[np.arange(len(chosen)), chosen.values]
        unsure = np.flatnonzero(confidence < self.min_confidence)
        label = names.gather(chosen.values).scatter(unsure, None)
        return {"label": label, "probability": pl.Series(confidence)}

    def _several(self, names: pl.Series, chosen: Ragged, shown: Array) -> dict[str, pl.Series]:
        rows = chosen.row_numbers()
        confidence = shown[rows, chosen.values]
        sure = confidence >= self.min_confidence
        lengths = np.bincount(rows[sure], minlength=len(chosen))
        return {
            "label": _lists(names.gather(chosen.values[sure]), lengths),
            "probability": _lists(pl.Series(confidence[sure]), lengths),
        }


def _strongest(chosen: Ragged, probabilities: Array) -> Array:
    """Each row's likeliest class among those chosen, or among all if none was."""
    favoured = probabilities.copy()
    favoured[chosen.row_numbers(), chosen.values] += 1
    return np.asarray(favoured.argmax(axis=1))


def _top(names: pl.Series, probabilities: Array, shown: Array, count: int) -> pl.Series:
    best = np.argsort(-probabilities, axis=1, kind="stable")[:, :count]
    values = np.take_along_axis(shown, best, axis=1)
    pairs = pl.DataFrame({"label": names.gather(best.ravel()), "probability": values.ravel()})
    return _lists(pairs.to_struct(), np.full(len(best), best.shape[1]))


def _words(explained: list[list[tuple[str, float]]]) -> pl.Series:
    pairs = [(word, round(weight, _DIGITS)) for row in explained for word, weight in row]
    flat = pl.DataFrame(pairs, schema={"word": pl.String, "weight": pl.Float64}, orient="row")
    return _lists(flat.to_struct(), np.array([len(row) for row in explained], np.int64))


def _lists(values: pl.Series, lengths: Array) -> pl.Series:
    """Consecutive runs of `values`, of these lengths."""
    import pyarrow as pa

    return pl.Series(pa.LargeListArray.from_arrays(offsets_of(lengths), values.to_arrow()))
