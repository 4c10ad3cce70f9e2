//! Boosting through the public API: stumps beside linfa and a plain presorted scan, and every method.

mod presorted;

use std::time::Duration;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use linfa::prelude::{Dataset, Fit, Predict};
use linfa_ensemble::AdaBoostParams;
use linfa_ndarray::{Array1, Array2};
use linfa_trees::DecisionTree;
use rand::{SeedableRng, rngs::StdRng};
use stumpwise::{
    Card, Feature, Impurity, Loss, Method, Model, Options, Output, Pairs, R2Loss, Stages, Table,
    Target,
};

const N_COLUMNS: usize = 20;

struct Workload {
    x: Vec<f32>,
    classes: Vec<u32>,
}

impl Workload {
    /// Uniform columns. The class is a ball in the first ten or, for pure noise, a coin's toss.
    fn new(n_rows: usize, is_noise: bool) -> Self {
        let mut random = fastrand::Rng::with_seed(0);
        let x: Vec<f32> = (0..n_rows * N_COLUMNS).map(|_| 2.0 * random.f32() - 1.0).collect();
        let in_ball = |row: &[f32]| row[..10].iter().map(|value| value * value).sum::<f32>() < 3.3;
        let class = |row| u32::from(if is_noise { random.bool() } else { in_ball(row) });
        Self { classes: x.chunks(N_COLUMNS).map(class).collect(), x }
    }

    fn table(&self) -> Table<'_> {
        Table::from_rows(&self.x, N_COLUMNS).unwrap()
    }

    fn fit(&self, criterion: Impurity, n_estimators: usize) -> Model {
        let options = Options { criterion, n_estimators, ..Options::default() };
        let model =
            stumpwise::fit(&options, &self.table(), Target::Classes(&self.classes)).unwrap();
        assert_eq!(model.rounds.len(), n_estimators, "a fit that stops early is no fair timing");
        model
    }
}

/// linfa draws rows by weight where stumpwise weighs them, so the two models differ.
fn beside_linfa(criterion: &mut Criterion) {
    let data = Workload::new(5000, false);
    let records = Array2::from_shape_vec((data.classes.len(), N_COLUMNS), data.x.clone()).unwrap();
    let targets: Array1<usize> = data.classes.iter().map(|&class| class as usize).collect();
    let dataset = Dataset::new(records, targets);
    let fit_linfa = || {
        let stump = DecisionTree::params().max_depth(Some(1));
        let params = AdaBoostParams::new_fixed_rng(stump, StdRng::seed_from_u64(0));
        params.n_estimators(50).fit(&dataset).unwrap()
    };

    // linfa ends its fit at the first draw whose stump is no better than chance.
    let theirs = fit_linfa();
    let n_rounds = theirs.models.len();
    let (model, table) = (data.fit(Impurity::Gini, n_rounds), data.table());

    let mut group = criterion.benchmark_group(format!("peers/{n_rounds}_stumps"));
    group.sampling_mode(SamplingMode::Flat);
    group.bench_function("fit/stumpwise", |run| run.iter(|| data.fit(Impurity::Gini, n_rounds)));
    group.bench_function("fit/linfa", |run| run.iter(fit_linfa));
    group.bench_function("predict/stumpwise", |run| run.iter(|| model.predict(&table).unwrap()));
    group.bench_function("predict/linfa", |run| {
        run.iter(|| -> Array1<usize> { theirs.predict(dataset.records()) });
    });
    let (mut predictor, mut rows) = (model.row_predictor(), data.x.chunks(N_COLUMNS).cycle());
    group.bench_function("one_row/stumpwise", |run| {
        run.iter(|| predictor.evaluate(rows.next().unwrap(), Output::Probabilities).unwrap()[1]);
    });
}

/// Noise and the error criterion's plateaus leave the least to prune.
fn beside_a_full_scan(criterion: &mut Criterion) {
    const N_ROUNDS: usize = 100;
    let mut group = criterion.benchmark_group("scan");
    group.sampling_mode(SamplingMode::Flat);
    for n_rows in [2000, 30_000] {
        for (labels, is_noise) in [("signal", false), ("noise", true)] {
            let data = Workload::new(n_rows, is_noise);
            for impurity in [Impurity::Gini, Impurity::Error] {
                let plain = |n_rounds| presorted::fit(&data.x, &data.classes, impurity, n_rounds);
                let first_errors = [plain(1)[0], data.fit(impurity, 1).rounds[0].error];
                assert!((first_errors[0] - first_errors[1]).abs() < 1e-9, "{first_errors:?}");

                let name = format!("{n_rows}/{labels}/{impurity:?}").to_lowercase();
                group.bench_function(format!("{name}/stumpwise"), |run| {
                    run.iter(|| data.fit(impurity, N_ROUNDS));
                });
                group.bench_function(format!("{name}/presorted"), |run| {
                    run.iter(|| plain(N_ROUNDS))
                });
            }
        }
    }
}

/// No Rust library has these, so they stand beside the Python sweep's times for the same size.
fn every_method(criterion: &mut Criterion) {
    let data = Workload::new(12_000, false);
    let values: Vec<f64> =
        data.x.chunks(N_COLUMNS).map(|row| row[..10].iter().sum::<f32>().into()).collect();
    let mut group = criterion.benchmark_group("methods");
    group.sampling_mode(SamplingMode::Flat);
    for (name, method) in [
        ("samme", Method::Samme),
        ("samme_r", Method::SammeR),
        ("gentle", Method::Gentle),
        ("mh", Method::Mh),
        ("logitboost", Method::LogitBoost),
        ("robustboost", Method::RobustBoost { error_goal: Some(0.1) }),
        ("r2", Method::R2(R2Loss::Linear)),
        ("log_loss", Method::Gradient(Loss::LogLoss)),
        ("squared_error", Method::Gradient(Loss::SquaredError)),
    ] {
        let target = if method.is_regression() {
            Target::Values(&values)
        } else {
            Target::Classes(&data.classes)
        };
        for depth in [1, 3] {
            let options =
                Options { n_estimators: 100, max_depth: Some(depth), ..Options::new(method) };
            let fit = || stumpwise::fit(&options, &data.table(), target).unwrap();
            let model = fit();
            let name = format!("{name}/depth_{depth}/{}_rounds", model.rounds.len());
            group.bench_function(format!("{name}/fit"), |run| run.iter(fit));
            group.bench_function(format!("{name}/predict"), |run| {
                run.iter(|| model.predict(&data.table()).unwrap())
            });
        }
    }
}

fn inspect(criterion: &mut Criterion) {
    let data = Workload::new(12_000, false);
    let (table, method) = (data.table(), Method::Gradient(Loss::LogLoss));
    let options = Options { n_estimators: 100, max_depth: Some(3), ..Options::new(method) };
    let model = stumpwise::fit(&options, &table, Target::Classes(&data.classes)).unwrap();
    let all_stages = || {
        let mut stages = Stages::new(&model, table.n_rows()).unwrap();
        for _ in &model.rounds {
            stages.add_trees(&model, &table).unwrap();
            std::hint::black_box(stages.evaluate(&model, Output::Probabilities).unwrap());
        }
    };
    let (json, mut group) = (model.to_json(), criterion.benchmark_group("inspect"));
    group.bench_function("contributions", |run| run.iter(|| model.contributions(&table).unwrap()));
    group.bench_function("apply", |run| run.iter(|| model.apply(&table).unwrap()));
    group.bench_function("stages", |run| run.iter(all_stages));
    group.bench_function("compact", |run| run.iter(|| model.compact().unwrap()));
    group.bench_function("to_json", |run| run.iter(|| model.to_json()));
    group
        .bench_function("from_json", |run| run.iter(|| Model::from_json(json.as_bytes()).unwrap()));
}

fn additive(criterion: &mut Criterion) {
    let data = Workload::new(12_000, false);
    let mut group = criterion.benchmark_group("additive");
    group.sampling_mode(SamplingMode::Flat);
    let pairs = Options::new(Method::Additive(Loss::LogLoss));
    let curves = Options { interactions: Pairs::Count(0), ..pairs.clone() };
    let card = Options::new(Method::Scorecard(Card::default()));
    for (name, options) in [("curves", curves), ("pairs", pairs), ("card", card)] {
        let fit =
            || stumpwise::fit(&options, &data.table(), Target::Classes(&data.classes)).unwrap();
        let model = fit();
        group.bench_function(format!("{name}/fit"), |run| run.iter(fit));
        group.bench_function(format!("{name}/predict"), |run| {
            run.iter(|| model.predict(&data.table()).unwrap())
        });
    }
}

/// Every column is a category, and all are read.
fn named_rows(criterion: &mut Criterion) {
    let names = Vec::from_iter((0..N_COLUMNS).map(|column| format!("column {column}")));
    let levels = Vec::from_iter((0..1000).map(|level| format!("level {level}")));
    let features = names.iter().map(|name| Feature::category(name, &levels)).collect();
    let cells = Vec::from_iter((0..5000 * N_COLUMNS).map(|cell| cell / N_COLUMNS % levels.len()));
    let table = Table::from_rows(&cells, N_COLUMNS).unwrap().with_features(features).unwrap();
    let options =
        Options { interactions: Pairs::Count(0), ..Options::new(Method::Additive(Loss::LogLoss)) };
    let model = stumpwise::fit(&options, &table, Target::Classes(&[0, 1].repeat(2500))).unwrap();
    let fields = || names.iter().map(|name| (name.as_str(), "level 500".into()));
    let mut group = criterion.benchmark_group("named");
    group.bench_function("encode", |run| run.iter(|| model.encode(fields()).unwrap()));
    group.bench_function("search", |run| {
        let level = "level 500".into();
        run.iter(|| Vec::from_iter(model.features.iter().map(|feature| feature.code(&level))))
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500));
    targets = beside_linfa, beside_a_full_scan, every_method, inspect, additive, named_rows
}
criterion_main!(benches);
