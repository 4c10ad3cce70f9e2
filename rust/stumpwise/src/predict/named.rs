//! Reads a row by its columns' names, as a service gets it.

use super::model::Model;
use crate::data::Field;
use crate::util::{Error, Result};

impl Model {
    /// Turns a row that is given by name into the numbers that a [`RowPredictor`](crate::RowPredictor) takes.
    ///
    /// It needs every column that the model uses, and passes over other names. A value of the wrong kind,
    /// such as text for a number or for an integer level, is an error. A new level is not.
    ///
    /// ```
    /// # use stumpwise::{Examples, Feature, Options, Table, Target, Training};
    /// # let table = Table::from_rows(&[20.0, 0.0, 60.0, 0.0, 20.0, 1.0, 60.0, 1.0], 2)?
    /// #     .with_features(vec![Feature::number("age"), Feature::category("town", ["Ely", "Rye"])])?;
    /// # let examples = Examples::new(&table, Target::Classes(&[0, 0, 0, 1]));
    /// # let model = Training::new(&Options::default(), examples).classes(["stays", "leaves"]).fit()?;
    /// let row = model.encode([("town", "Rye".into()), ("age", 58.into())])?;
    /// assert_eq!(*model.row_predictor().label(&row)?, "leaves".into());
    /// assert_eq!(row, model.encode_json(&serde_json::json!({"age": 58, "town": "Rye"}))?);
    /// assert!(model.encode([("town", "Rye".into()), ("age", "58".into())]).is_err());
    /// # Ok::<(), stumpwise::Error>(())
    /// ```
    pub fn encode<'a>(
        &self,
        fields: impl IntoIterator<Item = (&'a str, Field<'a>)>,
    ) -> Result<Vec<f64>> {
        self.encoder()?.encode(&self.features, fields, |&field| Some(field))
    }

    /// The same for a JSON object, in which `null` is a missing value, and dates are text.
    pub fn encode_json(&self, request: &serde_json::Value) -> Result<Vec<f64>> {
        let refusal = || {
            Error::Input(
                "a request must be a JSON object, with a value for each column's name".into(),
            )
        };
        let fields = request.as_object().ok_or_else(refusal)?.iter();
        self.encoder()?.encode(
            &self.features,
            fields.map(|(name, value)| (name.as_str(), value)),
            |value| Field::from_json(value),
        )
    }
}
