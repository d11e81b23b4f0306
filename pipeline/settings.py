"""The one settings model behind flags, TOML files, the estimators and the manifest."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from corpusvec.pipeline.errors import DataError

Method = Literal["wsdv", "wcdv", "scdv", "scdv-ms", "gaussian-sc", "vmf-sc", "average"]
Covariance = Literal["full", "tied", "diagonal", "spherical"]
Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, le=1)]


def _about(description: str) -> Meta:
    return Meta(description=description)


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Every choice that shapes a model. Build one with `resolve_settings`."""

    method: Annotated[Method, _about("how documents become vectors")] = "wsdv"
    preset: Annotated[Literal["tuned", "paper"], _about("whose settings to start from")] = "tuned"
    engine: Annotated[
        Literal["native", "reference"], _about("our trainers, or the papers' own libraries")
    ] = "native"
    features: Annotated[
        Literal["all", "vectors"], _about("classify on vectors and n-grams, or vectors alone")
    ] = "all"
    seed: Annotated[int, Meta(ge=0, lt=2**32), _about("seed of every random choice")] = 0

    # Text
    letters_only: Annotated[bool, _about("drop digits, symbols and punctuation")] = False
    stop_words: Annotated[
        tuple[str, ...], _about("words to drop; 'english' stands for the built-in list")
    ] = ()
    stem: Annotated[str | None, _about("Snowball language to stem with, such as english")] = None
    pretokenized: Annotated[bool, _about("split on white space only, and keep case")] = False
    min_count: Annotated[Count, _about("occurrences that earn a word a vector")] = 3
    max_vocabulary: Annotated[Count, _about("most words that get a vector")] = 200_000

    # Word vectors
    dimensions: Annotated[Count, _about("length of a word vector")] = 100
    window: Annotated[Count, _about("context words on each side")] = 20
    negatives: Annotated[Count, _about("negative samples for each word")] = 5
    epochs: Annotated[Count | None, _about("training passes; unset, set by corpus size")] = None
    learning_rate: Annotated[Positive, _about("initial learning rate")] = 0.05
    subsample: Annotated[Share, _about("frequency above which words are thinned; 0 is off")] = 1e-4
    max_train_tokens: Annotated[Count, _about("tokens sampled to train word vectors")] = 20_000_000
    train_threads: Annotated[
        Count | None, _about("threads that train word vectors; 1 gives repeatable bits")
    ] = None
    spherical: Annotated[bool, _about("train word vectors on the unit sphere")] = False
    multi_sense: Annotated[bool, _about("split polysemous words into senses")] = False
    sense_words: Annotated[Count, _about("most words that are split into senses")] = 1000
    max_senses: Annotated[Count, _about("most senses of one word")] = 5
    word_vectors: Annotated[
        str | None, _about("word2vec, GloVe or KeyedVectors file to start from")
    ] = None
    freeze_word_vectors: Annotated[bool, _about("use those word vectors untrained")] = False
    add_context_vectors: Annotated[bool, _about("sum input and output embeddings, centred")] = True
    unit_words: Annotated[bool, _about("scale word vectors to unit length")] = True
    components: Annotated[
        Count | None, _about("Gaussians in a WCDV word; unset, one for each topic, unaligned")
    ] = None
    variance: Annotated[Positive, _about("initial variance of those Gaussians")] = 0.05

    # Topics
    topics: Annotated[
        Count | None, _about("mixture components K; unset, set by document length or the preset")
    ] = None
    covariance: Annotated[Covariance, _about("shape of each Gaussian")] = "spherical"
    point_weights: Annotated[
        Literal["repeat", "precision", "none"], _about("how a word's frequency weighs on the fit")
    ] = "repeat"
    mixture_iterations: Annotated[Count, _about("most EM iterations")] = 50
    moderation: Annotated[
        float, Meta(ge=0, le=100), _about("gamma: zero posteriors under this % of mid-range")
    ] = 7.0
    min_posterior: Annotated[Share, _about("zero a word's posteriors under this value")] = 0.0
    temperature: Annotated[Positive, _about("above 1, softens a word's posteriors")] = 5.0
    vmf_fit: Annotated[Literal["kmeans", "em"], _about("how vMF components are fitted")] = "kmeans"

    # Document vectors
    idf: Annotated[bool, _about("weigh words by inverse document frequency")] = True
    idf_power: Annotated[Positive, _about("the power to which it is raised")] = 0.5
    pooling: Annotated[
        Literal["log-tf", "sif", "mean", "product"], _about("how a document's words are pooled")
    ] = "log-tf"
    sif_a: Annotated[Positive, _about("the constant a in a / (a + p(w))")] = 0.01
    remove_component: Annotated[bool, _about("remove the first principal component")] = False
    unit_length: Annotated[bool, _about("scale document vectors to unit length")] = True
    sparsity: Annotated[Share, _about("zero entries under this share of the mean range")] = 0.0
    dtype: Annotated[Literal["float32", "float16"], _about("type of stored vectors")] = "float32"

    # Classifier
    c_grid: Annotated[
        tuple[Positive, ...], _about("values of C to try; unset, a short search")
    ] = ()
    folds: Annotated[int, Meta(ge=2), _about("cross-validation folds")] = 5
    split: Annotated[
        Literal["stratified", "group", "time"], _about("how rows are held out for the estimate")
    ] = "stratified"
    class_weight: Annotated[
        Literal["none", "balanced"], _about("balanced weighs rare classes up")
    ] = "none"
    max_sample_rows: Annotated[Count, _about("most labelled rows that one worker solves on")] = (
        10**6
    )


_PLAIN = {"covariance": "tied", "temperature": 1.0, "idf_power": 1.0}
_UNWEIGHTED = _PLAIN | {"point_weights": "none", "moderation": 0.0}
_POOLED = _UNWEIGHTED | {"dimensions": 50, "topics": 16}
_CLUSTERED = _POOLED | {"topics": 200, "window": 40, "temperature": 10.0}

# What makes each method itself, and the settings that suit it.
_METHODS: dict[Method, dict[str, Any]] = {
    "wsdv": {},
    "wcdv": _PLAIN
    | {"covariance": "spherical", "point_weights": "precision", "components": 2, "topics": 16}
    | {"min_count": 2, "window": 10, "subsample": 1e-3, "unit_words": False},
    "scdv": _UNWEIGHTED | {"topics": 32, "sparsity": 0.04},
    "scdv-ms": _UNWEIGHTED | {"topics": 32, "multi_sense": True, "min_posterior": 0.3},
    "gaussian-sc": _CLUSTERED | {"covariance": "diagonal"},
    "vmf-sc": _CLUSTERED,
    "average": _POOLED,
}

_PAPER = {
    "features": "vectors",
    "letters_only": True,
    "stop_words": ("english",),
    "window": 10,
    "subsample": 1e-3,
    "idf_power": 1.0,
    "temperature": 1.0,
    "learning_rate": 0.025,
    "add_context_vectors": False,
    "c_grid": tuple(tenths / 10 for tenths in range(1, 70, 2)),
}
_PAPER_SPARSE = {"dimensions": 200, "negatives": 10, "epochs": 25, "min_count": 20, "topics": None}
_PAPER_POOLED = {"window": 5, "min_count": 5, "unit_words": False, "idf": False, "pooling": "mean"}

_PAPERS: dict[Method, dict[str, Any]] = {
    "wsdv": _PAPER_SPARSE
    | {"covariance": "full", "pooling": "sif", "remove_component": True, "sparsity": 0.04},
    "wcdv": {"dimensions": 50, "window": 5, "epochs": 10, "min_count": 5, "learning_rate": 0.05}
    | {"topics": None, "components": None, "pooling": "sif"},
    "scdv": _PAPER_SPARSE | {"pooling": "mean"},
    "scdv-ms": _PAPER_SPARSE | {"pooling": "mean"},
    "gaussian-sc": _PAPER_POOLED | {"pooling": "product"},
    "vmf-sc": _PAPER_POOLED | {"pooling": "product"},
    "average": _PAPER_POOLED,
}

_TUNED_TOPICS = 20, 40
_WORDS_A_TOPIC = 6


def settle_topics(settings: Settings, classes: int, mean_length: float) -> Settings:
    """The papers take K from the labels. We give longer documents more room."""
    if settings.topics:
        return settings
    if settings.preset == "paper" and not classes:
        raise DataError("these settings take K from the labels, and there are none: set topics")
    fewest, most = _TUNED_TOPICS
    tuned = int(min(max(mean_length / _WORDS_A_TOPIC, fewest), most))
    return msgspec.structs.replace(
        settings, topics=classes if settings.preset == "paper" else tuned
    )


def resolve_settings(**chosen: Any) -> Settings:
    """Lay the user's choices over the preset's, and those over the method's."""
    try:
        asked = msgspec.convert(chosen, Settings)
        preset = _PAPER | _PAPERS[asked.method] if asked.preset == "paper" else {}
        return msgspec.convert(_METHODS[asked.method] | preset | chosen, Settings)
    except msgspec.ValidationError as error:
        raise DataError(f"bad setting: {error}".replace("`$.", "`")) from None
