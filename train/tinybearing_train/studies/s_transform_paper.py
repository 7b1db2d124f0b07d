"""The tables of "A Lightweight Fault Diagnosis with Domain Adaptation for Defected Bearings"."""

from dataclasses import replace

from tinybearing_train.recipe import load_recipe
from tinybearing_train.stage import Stage
from tinybearing_train.studies import cases
from tinybearing_train.studies.cases import PAPER_SPLIT, STRETCH_SPLIT
from tinybearing_train.studies.study import CONTROL_NAME, Case, Method, Study, StudySize

# What a short study changes in the paper's recipe, so that a trial takes seconds: chosen round figures.
SHORT_CHANGES = {"epochs": 6, "steps_per_epoch": 25, "schedule": "one-cycle", "learning_rate": 3e-3}
# The paper tests signal-to-noise ratios from 10 dB down to 0.
SNRS_DB = (10.0, 8.0, 6.0, 4.0, 2.0, 0.0)
INPUT_NAMES = {"time": "time domain", "image": "S-transform"}


def six_way(size: StudySize) -> Study:
    teacher, student = _stages(size)
    distilled = student.replace(
        losses={name: student.losses[name] for name in ("classification", "distillation")}
    )
    methods: dict[str, Method] = {}
    for training, method in {
        "Plain": Method("image", _plain_student(size)),
        "Distilled": Method("image", distilled, teacher),
        "Distilled and adapted": _paper_method(size),
    }.items():
        methods |= {f"{training}, {name}": replace(method, encoding=key) for key, name in INPUT_NAMES.items()}
    methods["Ours, S-transform"] = _our_method(size)
    methods["Ours, band levels"] = _band_levels(size)
    methods[CONTROL_NAME] = Method("image")
    all_cases = (
        cases.uestc_speeds(PAPER_SPLIT),
        cases.uestc_speeds(STRETCH_SPLIT),
        cases.hit_speeds(PAPER_SPLIT),
        cases.hit_held_out_severity(),
        cases.cwru_loads(),
        cases.cwru_held_out_bearings(),
    )
    return Study("Across speeds, with no target labels", all_cases, methods)


def noise(size: StudySize) -> Study:
    case = _at_both_speeds()
    (fold,) = case.folds
    tests = {}
    for heading, clean in fold.tests.items():
        tests[f"{heading}, clean"] = clean
        for snr_db in SNRS_DB:
            tests[f"{heading}, {snr_db:g} dB"] = tuple(source.replace(snr_db=(snr_db,)) for source in clean)
    methods = {
        "Paper's method, trained clean": _paper_method(size),
        "Paper's method, trained with noise": replace(_paper_method(size), snr_db=SNRS_DB),
        "Ours, trained with noise": replace(_our_method(size), snr_db=SNRS_DB),
        "Band levels, trained with noise": replace(_band_levels(size), snr_db=SNRS_DB),
    }
    return Study("White noise on uestc", (replace(case, folds=(replace(fold, tests=tests),)),), methods)


def transforms(size: StudySize) -> Study:
    names = {
        "image": "S-transform, 64x64 at 10,240 Hz",
        "image-128": "S-transform, 128x128 at 4,096 Hz",
        "stft": "STFT, 64x64",
        "cwt": "CWT, 64x64",
    }
    plain = _plain_student(size)
    methods = {name: Method(key, plain) for key, name in names.items()}
    return Study(
        "The student alone, on each transform of uestc", (_at_both_speeds(),), methods, plots_inputs=True
    )


def deployment(size: StudySize) -> Study:
    plain = _plain_student(size)
    baselines = {
        "ResNet": "resnet",
        "MobileNet (the teacher)": "mobilenet-teacher",
        "ShuffleNet": "shufflenet",
        "GhostNet": "ghostnet",
    }
    methods = {name: Method("image", plain.replace(network=network)) for name, network in baselines.items()}
    methods["Student, paper's method"] = _paper_method(size)
    ours = _our_method(size)
    assert ours.student is not None
    methods["Student, ours"] = ours
    # At this width the student has about as many parameters as the paper states.
    methods["Student, ours, at width 0.15"] = replace(ours, student=ours.student.replace(width=0.15))
    methods["Band levels, ours"] = _band_levels(size)
    return Study("Size, cost and int8 accuracy on uestc", (_at_both_speeds(),), methods, deploys=True)


def _at_both_speeds() -> Case:
    """uestc from 800 to 1400 rpm, tested at the labelled speed as well as at the target."""
    case = cases.uestc_speeds(STRETCH_SPLIT)
    (fold,) = case.folds
    (at_target,) = fold.tests.values()
    at_source = tuple(cases.restrict(source, condition=("800rpm",)) for source in at_target)
    return replace(case, folds=(replace(fold, tests={"1400 rpm": at_target, "800 rpm": at_source}),))


def _stages(size: StudySize) -> tuple[Stage, Stage]:
    recipe = load_recipe("paderborn")
    assert recipe.teacher is not None
    teacher, student = (
        size.resize(stage.replace(balance_classes=True), SHORT_CHANGES)
        for stage in (recipe.teacher, recipe.student)
    )
    return teacher, student


def _plain_student(size: StudySize) -> Stage:
    """The student's network, trained as the teacher is: on labels alone."""
    teacher, student = _stages(size)
    return teacher.replace(network=student.network)


def _paper_method(size: StudySize) -> Method:
    teacher, student = _stages(size)
    return Method("image", student, teacher)


def _our_method(size: StudySize) -> Method:
    """Its settings and those of `_band_levels` were chosen on speeds that no study tests.

    Those are 1200 rpm on uestc, and 900 rpm on hit_mfs.
    """
    losses = {"classification": 1.0, "information": 1.0}
    ours = _plain_student(size).replace(augment=("speed", "brightness"), adapt_statistics=True, losses=losses)
    return Method("image", ours)


def _band_levels(size: StudySize) -> Method:
    changes = {"augment": ("brightness",), "adapt_statistics": True, "batch_size": 128, "dropout": 0.5}
    return Method("spectrum", _plain_student(size).replace(network="band-levels", **changes))
