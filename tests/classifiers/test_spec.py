"""A classifier's entry in a config: how it is resolved, and the errors for invalid entries."""

import re
import sys
from pathlib import Path

import pytest

import simcli
from simcli.api import read_study
from simcli.classifiers.registry import (
    OPTIONAL_LIBRARIES,
    get_named_parameters,
    get_sklearn_classes,
    load_library_class,
)

CONFIG_HEADER = """distribution: {dimension: 2, log_odds: a*(x1-x2), parameters: {a: 3}}
sample_sizes: 100
booster: none
classifiers:
"""
# Per its library's docs, none of these names a file, a host or a module, and where one takes a
# function or an object, text is only looked up in a fixed list. Check a new name for the same.
REVIEWED_PARAMETERS = """
C Cs activation algorithm alpha alphas average base_score batch_size beta_1 beta_2
binarize booster boosting_type bootstrap bootstrap_features break_ties cache_size callbacks
categorical_features ccp_alpha chain_method class_prior class_weight code_size coef0
colsample_bylevel colsample_bynode colsample_bytree constant copy_X copy_X_train
covariance_estimator criterion cv decision_function_shape degree device dual early_stopping
early_stopping_rounds enable_categorical ensemble epsilon estimator estimators eta0 eval_metric
feature_types feature_weights final_estimator fit_intercept fit_prior flatten_transform force_alpha
gamma grow_policy hidden_layer_sizes importance_type init interaction_constraints interaction_cst
intercept_scaling k_best kernel l1_ratio l1_ratios l2_regularization leaf_size learning_rate
learning_rate_init loss max_bin max_bins max_cat_threshold max_cat_to_onehot max_delta_step
max_depth max_features max_fun max_iter max_iter_predict max_leaf_nodes max_leaves max_samples
method metric metric_params min_categories min_child_samples min_child_weight min_impurity_decrease
min_samples_leaf min_samples_split min_split_gain min_weight_fraction_leaf missing momentum
monotone_constraints monotonic_cst multi_class multi_strategy n_components n_estimators
n_iter_no_change n_jobs n_neighbors n_restarts_optimizer nesterovs_momentum norm nu num_leaves
num_parallel_tree objective oob_score optimizer order outlier_label p passthrough penalty pos_label
positive power_t priors probability radius random_state refit reg_alpha reg_lambda reg_param
response_method sampling_method scale_pos_weight scoring shrink_threshold shrinkage shrinking
shuffle solver splitter stack_method store_covariance store_cv_results strategy subsample
subsample_for_bin subsample_freq threshold thresholds tol tree_method use_legacy_attributes
validate_parameters validation_fraction var_smoothing verbose verbosity voting warm_start weights
base_estimator store_cv_values"""


def read_entry(entry, *overrides):
    Path("study.yaml").write_text(f"{CONFIG_HEADER}  mine: {entry}\n")
    return read_study("study.yaml", overrides)


def build_estimator(entry, *overrides):
    return read_entry(entry, *overrides).entries[0].cell.experiment.method.spec.build_estimator(0)


def test_every_parameter_that_a_config_can_set_has_been_reviewed():
    kinds = [*get_sklearn_classes(), *OPTIONAL_LIBRARIES]
    assert {name for k in kinds for name in get_named_parameters(load_library_class(k))} <= set(
        REVIEWED_PARAMETERS.split()
    )


def test_formulas_are_evaluated_and_other_strings_are_unchanged():
    forest = build_estimator(
        "{kind: RandomForestClassifier, n_estimators: n/10, max_features: sqrt, max_depth: a+d,"
        " ccp_alpha: 1/n^6, max_leaf_nodes: None, class_weight: {-1: a, 1: 1}}"
    )
    expected = {"n_estimators": 10, "max_features": "sqrt", "max_depth": 5, "max_leaf_nodes": None}
    assert repr({key: getattr(forest, key) for key in expected}) == repr(expected)
    assert forest.ccp_alpha == pytest.approx(1e-12, abs=0)
    assert forest.class_weight == {-1: 3, 1: 1}


def test_the_fraction_one_differs_from_the_count_one():
    template = "{kind: ExtraTreeClassifier, max_features: %s}"
    assert repr(build_estimator(template % "1.0").max_features) == "1.0"
    assert repr(build_estimator(template % "1").max_features) == "1"
    assert (
        repr(build_estimator(template % "1", "classifiers.mine.max_features=1.0").max_features)
        == "1.0"
    )
    swept_entry = read_entry(
        template % "1", "sweep.classifiers.mine.max_features=[0.5, 1.0]"
    ).entries[1]
    assert repr(swept_entry.cell.experiment.method.spec) == "ExtraTreeClassifier(max_features=1.0)"
    assert (
        read_entry(template % "1.0").entries[0].cell.get_cache_key_fields()
        != read_entry(template % "1").entries[0].cell.get_cache_key_fields()
    )
    results = simcli.run(
        "study.yaml", "out", ["classifiers.mine.max_features=1.0", "replicates=1"], figures=False
    )
    assert repr(simcli.load(results.folder).fit().max_features) == "1.0"


def test_a_null_reaches_the_library_also_from_a_stored_config():
    read_entry("{kind: ExtraTreeClassifier, max_features: null}")
    results = simcli.run("study.yaml", "out", {"replicates": 1}, figures=False)
    assert simcli.load(results.folder).fit().max_features is None


def test_nested_estimators_get_seeds_and_one_thread():
    vote = build_estimator(
        "{kind: VotingClassifier, n_jobs: -1, verbose: 1, estimators: {a b: XGBClassifier,"
        " b: {kind: BaggingClassifier, random_state: 7, estimator: LogisticRegression}}}"
    )
    (_, xgboost), (_, bagging) = vote.estimators
    assert (vote.n_jobs, vote.verbose, xgboost.n_jobs, bagging.random_state) == (None, False, 1, 7)
    assert xgboost.random_state != bagging.estimator.random_state >= 0


def test_a_value_that_requires_a_large_sample_is_accepted_if_n_is_large():
    assert read_entry("{kind: KNeighborsClassifier, n_neighbors: n/2}", "sample_sizes=3000").entries


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("RandomForrestClassifier", "mine.kind: .*did you mean RandomForestClassifier"),
        ("svc", "did you mean SVC"),
        ("sklearn.svm.SVC", "no library or loaded plug-in has"),
        ("Pipeline", "no library or loaded plug-in has"),
        ("LinearRegression", "no library or loaded plug-in has"),
        ("{n_neighbors: 3}", "must have a `kind`"),
        ("[SVC]", "must have a `kind`"),
        ("{kind: SVC, c: 3}", r"mine.c: .*did you mean C\?"),
        ("{kind: SVC, C: -3}", "mine.C: SVC rejects .*must be a float"),
        ("{kind: KNeighborsClassifier, n_neighbors: 101}", "mine.n_neighbors: .*n = 100"),
        ("{kind: KNeighborsClassifier, n_neighbors: n/3}", "write ceil"),
        ("{kind: KNeighborsClassifier, n_neighbors: sqrt(m)}", "or a formula in n.*m"),
        ("{kind: AdaBoostClassifier, n_estimators: 0}", "n_estimators: .*integer >= 1.*got 0"),
        ("{kind: AdaBoostClassifier, n_estimators: 1e10}", "exceeds the limit"),
        ("{kind: AdaBoostClassifier, estimator: {kind: SVC, gama: 1}}", "estimator.gama: .*gamma"),
        ("{kind: AdaBoostClassifier, estimator: KNeighborsClassifier}", "sample_weight"),
        ("VotingClassifier", "requires the key `estimators`"),
        ("{kind: VotingClassifier, estimators: [SVC]}", "mapping from names"),
        ("{kind: LGBMClassifier, num_leaves: 1}", "mine.num_leaves: LGBMClassifier rejects"),
        ("{kind: XGBClassifier, subsample: 2}", "mine.subsample: XGBClassifier rejects"),
        ("{kind: XGBClassifier, early_stopping_rounds: 2}", "validation dataset"),
        ("{kind: XGBClassifier, device: cuda}", "device = 'cuda' is not supported"),
        ("{kind: XGBClassifier, callbacks: [print]}", "runs no code"),
    ],
)
def test_an_invalid_entry_is_reported_with_its_line_before_the_run(entry, message):
    with pytest.raises(simcli.InputError, match=f"(?s)study.yaml, line 5: classifiers.*{message}"):
        read_entry(entry)


@pytest.mark.parametrize(
    "entry",
    [
        "mine.Thing",
        "{kind: BaggingClassifier, estimator: mine.Thing}",
        "{kind: KNeighborsClassifier, metric: mine.Thing}",
        "{kind: KNeighborsClassifier, metric: pyfunc, metric_params: {func: mine}}",
        "{kind: LogisticRegressionCV, scoring: 'mine:Thing'}",
        "{kind: SVC, memory: made}",
        *(
            f"{{kind: LGBMClassifier, {key}: made}}"
            for key in [
                *("forcedsplits_filename", "forcedbins_filename", "input_model", "output_model"),
                *("machines", "machine_list_filename", "parser_config_file", "config", "data"),
                *("device", "tree_learner", "save_binary", "callbacks", "kwargs"),
            ]
        ),
        "{kind: LGBMClassifier, objective: binary forcedsplits_filename=made}",
        '{kind: LGBMClassifier, boosting_type: "gbdt\\nforcedbins_filename=made"}',
        "{kind: LGBMClassifier, reg_alpha: [0, 1 forcedbins_filename=made]}",
        "{kind: BaggingClassifier, estimator: {kind: LGBMClassifier, max_depth: 3 data=made}}",
        *(f"{{kind: XGBClassifier, {key}: made}}" for key in ["updater", "xgb_model", "kwargs"]),
        "{kind: XGBClassifier, objective: mine.Thing}",
    ],
)
def test_no_kind_or_parameter_reaches_a_module_or_a_file(entry, monkeypatch, tmp_path):
    Path("mine.py").write_text("open('made', 'w').close()\nclass Thing: pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(simcli.InputError) as error_info:
        read_entry(entry)
    if "LGBM" in entry or "XGB" in entry:  # rejected before it reaches their native code
        assert re.search("no named parameter|must be one word", str(error_info.value))
    assert "mine" not in sys.modules
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.py", "study.yaml"]


def test_the_error_for_a_missing_library_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(simcli.InputError, match="pip install lightgbm"):
        read_entry("LGBMClassifier")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("classifiers=null", "nothing to fit"),
        ("classifiers.boosting=SVC", "rename 'boosting'"),
        ("classifiers={kind: SVC}", "a name of your own"),
        ("sample_sizes=inf", "needs a finite sample"),
    ],
)
def test_a_study_requires_a_named_method_and_a_finite_sample(override, message):
    with pytest.raises(simcli.InputError, match=message):
        read_entry("SVC", override)
