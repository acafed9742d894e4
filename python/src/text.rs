//! Names and other text from Python, which unlike Rust's may hold lone surrogates.

use std::borrow::Cow;
use std::ops::Deref;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

/// A `str` in which U+FFFD stands for each surrogate. Python has those in a file name that is not UTF-8.
pub struct Text<'a>(Cow<'a, str>);

impl<'a> FromPyObject<'a, '_> for Text<'a> {
    type Error = PyErr;

    #[inline]
    fn extract(object: Borrowed<'a, '_, PyAny>) -> PyResult<Self> {
        let text = object.cast::<PyString>()?;
        object.extract().or_else(|_| replace_surrogates(&text).map(Cow::Owned)).map(Self)
    }
}

#[cold]
fn replace_surrogates(text: &Bound<'_, PyString>) -> PyResult<String> {
    let class = text.py().get_type::<PyString>();
    let encoded = class.call_method1("encode", (text, "utf-32-le", "surrogatepass"))?;
    let (units, _) = encoded.cast::<PyBytes>()?.as_bytes().as_chunks();
    let decode = |&unit| char::from_u32(u32::from_le_bytes(unit));
    Ok(units.iter().map(|unit| decode(unit).unwrap_or(char::REPLACEMENT_CHARACTER)).collect())
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// The same as [`Text`], where the Python object does not outlive the conversion.
pub fn owned_text(object: &Bound<'_, PyAny>) -> PyResult<String> {
    Ok(object.extract::<Text<'_>>()?.0.into_owned())
}
