//! A worker refuses messages that no worker in step with it could have sent.

use stumpwise::{CallbackError, Examples, Exchange, Options, Table, Target, Training};

/// Pretends to be a second worker, whose message is a changed copy of ours.
struct Echo(fn(String) -> String);

impl Exchange for Echo {
    fn rank(&self) -> usize {
        0
    }

    fn all_gather(&mut self, message: Vec<u8>) -> Result<Vec<Vec<u8>>, CallbackError> {
        let other = String::from_utf8(message.clone()).map(|text| self.0(text).into_bytes());
        Ok(vec![message.clone(), other.unwrap_or(message)])
    }
}

fn fit_beside(change: fn(String) -> String) -> stumpwise::Result<stumpwise::Model> {
    let table = Table::from_rows(&[1.0, 2.0, 3.0, 4.0], 1)?;
    let examples = Examples::new(&table, Target::Classes(&[0, 1, 1, 0]));
    Training::new(&Options::default(), examples).exchange(&mut Echo(change)).fit()
}

#[test]
fn impossible_messages_are_errors() {
    assert_eq!(fit_beside(|text| text).unwrap().features.len(), 2);
    let changes: [fn(String) -> String; 4] = [
        |_| "{".into(),
        |text| text.replace("\"feature\":0", "\"feature\":7"),
        |text| text.replace("\"left\":[", "\"left\":[1,"),
        |text| text.replace("{\"at_most\":1.5}", "{\"in\":[9]}"),
    ];
    for change in changes {
        assert!(fit_beside(change).is_err());
    }
}
