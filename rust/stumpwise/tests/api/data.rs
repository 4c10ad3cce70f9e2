//! Seeded tables with every kind of column, and the methods to fit to them.

use fastrand::Rng;
use proptest::test_runner::{Config, RngSeed};
use stumpwise::ndarray::{Array2, ArrayView1, ArrayView2, s};
use stumpwise::{
    Column, Examples, Feature, Loss, Method, Model, Options, R2Loss, Table, Target, Training,
};

/// The same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 100,
        ..Config::default()
    }
}

/// Every method, with each number of classes that has a path of its own. 0 means regression.
pub const METHODS: [(Method, u32); 19] = [
    (Method::Samme, 2),
    (Method::Samme, 5),
    (Method::SammeR, 2),
    (Method::SammeR, 4),
    (Method::Gentle, 2),
    (Method::Gentle, 3),
    (Method::Mh, 4),
    (Method::LogitBoost, 2),
    (Method::LogitBoost, 3),
    (Method::RobustBoost { error_goal: Some(0.2) }, 2),
    (Method::R2(R2Loss::Square), 0),
    (Method::Gradient(Loss::LogLoss), 2),
    (Method::Gradient(Loss::LogLoss), 3),
    (Method::Gradient(Loss::Exponential), 2),
    (Method::Gradient(Loss::SquaredError), 0),
    (Method::Gradient(Loss::Huber(0.9)), 0),
    (Method::Gradient(Loss::Quantile(0.3)), 0),
    (Method::Gradient(Loss::Poisson), 0),
    (Method::Gradient(Loss::Tweedie(1.3)), 0),
];

pub fn options(method: Method, n_estimators: usize, depth: usize) -> Options {
    Options { n_estimators, max_depth: Some(depth), ..Options::new(method) }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Values {
    Distinct,
    /// A few values, each of which fills several bins.
    Few,
    /// Many values, each repeated a few times.
    Rounded,
    MostlyZero,
    MostlyMissing,
    WithMissing,
    WithInfinities,
    Constant,
    /// The first column again, which ties with it.
    Duplicate,
    Category,
}

impl Values {
    pub const ALL: [Self; 10] = [
        Self::Distinct,
        Self::Few,
        Self::Rounded,
        Self::MostlyZero,
        Self::MostlyMissing,
        Self::WithMissing,
        Self::WithInfinities,
        Self::Constant,
        Self::Duplicate,
        Self::Category,
    ];
    const N_LEVELS: i64 = 7;

    /// A cell that shows `hidden`, a number from -1 to 1.
    fn cell(self, hidden: f64, first: f64, random: &mut Rng) -> f64 {
        match self {
            Self::WithMissing | Self::Category if random.f64() < 0.1 + 0.05 * hidden => f64::NAN,
            Self::WithInfinities if hidden.abs() > 0.97 => hidden * f64::INFINITY,
            Self::MostlyZero if hidden.abs() < 0.9 => 0.0,
            Self::MostlyMissing if hidden < 0.7 => f64::NAN,
            Self::Few => (hidden * 2.0).floor(),
            Self::Rounded => (hidden * 100.0).floor(),
            Self::Constant => 3.0,
            Self::Duplicate => first,
            Self::Category => (((hidden + 1.0) * 3.5) as i64 * 3 % Self::N_LEVELS) as f64,
            _ => hidden,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Weights {
    Equal,
    /// Whole numbers from 0 to 3.
    Counts,
    /// Spread over six orders of magnitude.
    Wild,
}

#[derive(Clone, Copy, Debug)]
pub enum Layout {
    Dense,
    /// Uneven blocks of rows, one of them empty.
    Blocks,
    Csr,
    Csc,
    /// Sparse columns, which leave out whatever value they start with, and dense ones.
    Columns,
}

pub const LAYOUTS: [Layout; 5] =
    [Layout::Dense, Layout::Blocks, Layout::Csr, Layout::Csc, Layout::Columns];

#[derive(Clone, Debug)]
pub struct Recipe {
    pub n_rows: usize,
    pub columns: Vec<Values>,
    /// 0 for a numeric target.
    pub n_classes: u32,
    /// The share of rows whose target has nothing to do with their columns.
    pub noise: f64,
    pub weights: Weights,
    pub seed: u64,
}

impl Recipe {
    /// Two columns of every kind.
    pub fn mixed(n_rows: usize, n_classes: u32) -> Self {
        let columns = Values::ALL.repeat(2);
        Self { n_rows, columns, n_classes, noise: 0.1, weights: Weights::Counts, seed: 0 }
    }

    pub fn make(&self) -> Data {
        let mut random = Rng::with_seed(self.seed);
        let mut x = Array2::zeros((self.n_rows, self.columns.len()));
        let mut values = Vec::new();
        for mut row in x.rows_mut() {
            let mut signal = 0.0;
            for (column, kind) in self.columns.iter().enumerate() {
                let hidden = 2.0 * random.f64() - 1.0;
                row[column] = kind.cell(hidden, row[0], &mut random);
                signal += (hidden * (1 + column % 3) as f64).sin();
            }
            let value = 0.5 + 0.5 * (1.5 * signal / (row.len() as f64).sqrt()).tanh();
            values.push(if random.f64() < self.noise { random.f64() } else { value });
        }
        let weight = |_| match self.weights {
            Weights::Equal => 1.0,
            Weights::Counts => f64::from(random.u8(0..4)),
            Weights::Wild => 10f64.powf(6.0 * random.f64() - 4.0),
        };
        let feature = |kind: &Values| match kind {
            Values::Category => Feature::category("kind", 0..Values::N_LEVELS),
            _ => Feature::default(),
        };
        Data {
            classes: values.iter().map(|value| (value * self.n_classes as f64) as u32).collect(),
            weights: (0..self.n_rows).map(weight).collect(),
            features: self.columns.iter().map(feature).collect(),
            by_row: Compressed::new(x.view()),
            by_column: Compressed::new(x.t()),
            sparse_columns: x.columns().into_iter().map(leave_out_first_value).collect(),
            values,
            x,
        }
    }
}

fn leave_out_first_value(column: ArrayView1<f64>) -> (f64, Vec<usize>, Vec<f64>) {
    let others = column.iter().enumerate().filter(|own| own.1.to_bits() != column[0].to_bits());
    let (rows, values) = others.unzip();
    (column[0], rows, values)
}

struct Compressed {
    starts: Vec<usize>,
    places: Vec<usize>,
    values: Vec<f64>,
}

impl Compressed {
    fn new(lines: ArrayView2<f64>) -> Self {
        let (mut starts, mut entries) = (vec![0], Vec::new());
        for line in lines.rows() {
            entries.extend(line.iter().copied().enumerate().filter(|entry| entry.1 != 0.0));
            starts.push(entries.len());
        }
        let (places, values) = entries.into_iter().unzip();
        Self { starts, places, values }
    }
}

pub struct Data {
    pub x: Array2<f64>,
    pub features: Vec<Feature>,
    pub classes: Vec<u32>,
    pub values: Vec<f64>,
    pub weights: Vec<f64>,
    by_row: Compressed,
    by_column: Compressed,
    sparse_columns: Vec<(f64, Vec<usize>, Vec<f64>)>,
}

impl Data {
    pub fn table(&self, layout: Layout) -> Table<'_> {
        let (csr, csc) = (&self.by_row, &self.by_column);
        let table = match layout {
            Layout::Dense => Table::from_array(self.x.view()),
            Layout::Blocks => {
                let n = self.x.nrows();
                let blocks = [0..n / 7, n / 7..n / 7, n / 7..n - 1, n - 1..n];
                Table::from_blocks(&blocks.map(|rows| self.x.slice(s![rows, ..])))
            }
            Layout::Csr => Table::from_csr(self.x.ncols(), &csr.starts, &csr.places, &csr.values),
            Layout::Csc => Table::from_csc(self.x.nrows(), &csc.starts, &csc.places, &csc.values),
            Layout::Columns => {
                let column = |index: usize| match &self.sparse_columns[index] {
                    _ if index % 5 == 4 => Column::new(self.x.column(index)),
                    (fill, rows, values) => {
                        Column::sparse(self.x.nrows(), rows, values, *fill).unwrap()
                    }
                };
                Table::from_columns((0..self.x.ncols()).map(column).collect())
            }
        };
        table.unwrap()
    }

    pub fn training(&self, options: &Options, layout: Layout) -> Training<'_> {
        let table = self.table(layout).with_features(self.features.clone()).unwrap();
        let target = if options.method.is_regression() {
            Target::Values(&self.values)
        } else {
            Target::Classes(&self.classes)
        };
        Training::new(options, Examples::new(&table, target).weighted(&self.weights))
    }

    pub fn fit(&self, options: &Options) -> Model {
        self.training(options, Layout::Dense).fit().unwrap()
    }
}
