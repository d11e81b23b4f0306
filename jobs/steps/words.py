"""Count words and train the vector model, unless an earlier attempt did."""

from dataclasses import replace
from functools import partial
from typing import Any

import dask.bag
import msgspec

from corpusvec.jobs.steps.blocks import TokenCache
from corpusvec.jobs.steps.job import Job
from corpusvec.jobs.steps.sizing import require_training_fits
from corpusvec.pipeline.bundles import to_bundle
from corpusvec.pipeline.embeddings.training import Training
from corpusvec.pipeline.settings import Settings
from corpusvec.pipeline.tasks import task
from corpusvec.pipeline.text.counts import count_words
from corpusvec.pipeline.text.tokens import TokenBlock
from corpusvec.pipeline.vectors.fit import fit_vector_model
from corpusvec.pipeline.vectors.model import VectorModel
from corpusvec.storage.corpus import public_url
from corpusvec.storage.corpus.files import list_files
from corpusvec.storage.store.blocks import Block
from corpusvec.storage.store.files import Files
from corpusvec.storage.store.parts import write_part
from corpusvec.storage.store.work import CHECKPOINTS, SavedBundle
from corpusvec.storage.word_vectors import read_word_vectors

_CLASSIFIER_ONLY = ("features", "c_grid", "folds", "split", "class_weight", "max_sample_rows")


class TrainedModel(msgspec.Struct, frozen=True):
    path: str
    width: int
    settled: dict[str, Any]  # the settings that the data had a say in
    facts: dict[str, Any]


def train_vector_model(
    job: Job, blocks: list[Block], tokens: TokenCache, settings: Settings, classes: int
) -> TrainedModel:
    """Threads make training unrepeatable, so its result is kept, and keys what follows."""
    shaping = {
        k: v for k, v in msgspec.structs.asdict(settings).items() if k not in _CLASSIFIER_ONLY
    }
    start = settings.word_vectors and list_files(settings.word_vectors)[0][0].fingerprint
    texts = [block.ref.texts for block in blocks]
    inputs = ["model", texts, shaping, start, classes if settings.preset == "paper" else 0]
    if job.name != "run":
        inputs.append(job.next_version)  # a refit trains anew, even on the same texts
    checkpoints = SavedBundle(job.work, f"{CHECKPOINTS}/{job.work.key(inputs)}")
    train = partial(_train, job, blocks, tokens, settings, classes, checkpoints)
    trained = job.work.remember(inputs, TrainedModel, train)
    job.work.drop(CHECKPOINTS)
    return trained


def recorded(settings: Settings) -> Settings:
    """As a store may keep them: no credentials, and no path that depends on the working folder."""
    url = settings.word_vectors and public_url(Files.at(settings.word_vectors).url)
    return msgspec.structs.replace(settings, word_vectors=url)


def _train(
    job: Job,
    blocks: list[Block],
    tokens: TokenCache,
    settings: Settings,
    classes: int,
    checkpoints: SavedBundle,
) -> TrainedModel:
    cluster = job.cluster
    training = Training(cluster.threads, checkpoints)
    if settings.word_vectors:
        start = read_word_vectors(settings.word_vectors)
        training = replace(training, start=start)
        settings = msgspec.structs.replace(recorded(settings), dimensions=start[1].shape[1])
    bag = dask.bag.from_delayed([task(partial(_partition, tokens, block)) for block in blocks])
    with job.progress.stage("count words"):
        vocabulary = count_words(bag, settings)
    require_training_fits(job, settings, len(vocabulary), vocabulary.tokens)
    with job.progress.stage("train word vectors", unit="epochs") as stage:
        training = replace(training, on_epoch=stage.remote(cluster.client))
        model = fit_vector_model(
            bag, vocabulary, settings, training, classes=classes, resources=cluster.resources
        )
        saving = task(partial(_save, job.files), model)
        trained: TrainedModel = cluster.client.compute(saving, optimize_graph=False).result()
    return trained


def _partition(tokens: TokenCache, block: Block) -> list[TokenBlock]:
    return [tokens.of(block)]


def _save(files: Files, model: VectorModel) -> TrainedModel:
    path = write_part(files, "models", *to_bundle(model))
    words = model.vocabulary
    facts = {"steps": model.steps(), "vocabulary": len(words), "tokens": int(words.tokens)}
    settled = {"topics": model.settings.topics, "dimensions": model.settings.dimensions}
    return TrainedModel(path, model.width, settled, facts)
