//! Neither the number of threads nor the table's layout changes a model.

use rayon::ThreadPoolBuilder;
use stumpwise::{Amount, EarlyStopping, Method, Model, Options, Output, Sampling};

use crate::data::{Data, Layout, METHODS, Recipe, options};

fn assert_same_on_any_pool(data: &Data, options: &Options, layout: Layout) {
    let run = || {
        let model = data.training(options, layout).fit().unwrap();
        assert!(!model.rounds.is_empty());
        (model.to_json(), model.evaluate(&data.table(layout), Output::Scores).unwrap())
    };
    let alone = stumpwise::single_threaded(run);
    for n_threads in [1, 2, 3, 7] {
        let pool = ThreadPoolBuilder::new().num_threads(n_threads).build().unwrap();
        assert!(pool.install(run) == alone, "{n_threads} threads, {layout:?}, {options:?}");
    }
}

#[test]
fn every_method_gives_one_model_on_any_pool() {
    for (method, n_classes) in METHODS {
        let data = Recipe::mixed(13_000, n_classes).make();
        for depth in [1, 4] {
            assert_same_on_any_pool(&data, &options(method, 3, depth), Layout::Dense);
        }
    }
}

#[test]
fn random_draws_and_sparse_tables_give_one_model_on_any_pool() {
    let data = Recipe::mixed(13_000, 3).make();
    let plain = options(Method::Samme, 4, 3);
    for (options, layout) in [
        (Options { sampling: Sampling::Resample, ..plain.clone() }, Layout::Dense),
        (Options { sampling: Sampling::Undersample, ..plain.clone() }, Layout::Dense),
        (
            Options { subsample: 0.5, max_features: Some(Amount::Sqrt), ..plain.clone() },
            Layout::Csr,
        ),
        (Options { early_stopping: Some(EarlyStopping::default()), ..plain.clone() }, Layout::Csc),
        (Options { max_depth: None, max_leaf_nodes: Some(20), ..plain }, Layout::Csc),
    ] {
        assert_same_on_any_pool(&data, &options, layout);
    }
}

#[test]
fn sparse_tables_give_the_dense_model() {
    for (method, n_classes) in METHODS {
        let (data, options) = (Recipe::mixed(1500, n_classes).make(), options(method, 4, 3));
        let dense = data.fit(&options).to_json();
        for layout in [Layout::Csr, Layout::Csc] {
            let sparse = data.training(&options, layout).fit().unwrap();
            assert!(sparse.to_json() == dense, "{method:?}, {layout:?}");
        }
    }
}

#[test]
fn a_model_can_be_sent_to_and_shared_by_threads() {
    let data = Recipe::mixed(500, 3).make();
    let predict = |model: &Model| model.predict_proba(&data.table(Layout::Dense)).unwrap();
    let original = data.fit(&options(Method::Samme, 10, 2));
    // A fresh copy, so that the threads also race to make its first prediction.
    let copy = Model::new((*original).clone()).unwrap();
    let copy = std::thread::spawn(move || copy).join().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(predict(&copy), predict(&original)));
        }
    });
}

#[test]
fn helpers_give_the_same_model_and_leave_the_call_on_its_thread() {
    let (data, options) = (Recipe::mixed(20_000, 3).make(), options(Method::Samme, 5, 3));
    let (expected, caller) =
        (stumpwise::single_threaded(|| data.fit(&options)), std::thread::current().id());
    for n_helpers in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(n_helpers).build().unwrap().into();
        let fit = || (data.fit(&options), std::thread::current().id());
        let (model, thread) = stumpwise::with_helpers(&pool, fit);
        assert_eq!((&*model, thread), (&*expected, caller));
    }
}
