//! `Profile`, and the values that it holds beside its nodes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString, PyTuple};
use timertree_profile::format::Format;
use timertree_profile::format::options::ViewOptions;

use crate::node::Node;
use crate::text::{Text, owned_text};
use crate::to_python_error;

/// A tree of timers, with gauges, counters and metadata. `print` shows the table.
#[pyclass(frozen, eq, module = "timertree")]
#[derive(PartialEq)]
pub struct Profile(pub Arc<timertree::Profile>);

impl From<timertree::Profile> for Profile {
    fn from(profile: timertree::Profile) -> Self {
        Self(Arc::new(profile))
    }
}

/// An extension that names no format is a wrong argument, unlike a file that cannot be written.
pub fn check_extension(path: &Path) -> PyResult<()> {
    Format::of_path(path).map(drop).map_err(|error| PyValueError::new_err(error.to_string()))
}

#[pymethods]
impl Profile {
    /// Reads a timer file of timertree or ML-Agents, or a folder that holds one.
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| timertree::Profile::load(path)).map(Self::from).map_err(to_python_error)
    }

    /// Writes the profile in the format that the extension names.
    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        check_extension(&path)?;
        py.detach(|| self.0.save(path)).map_err(to_python_error)
    }

    /// Makes the profiles the workers of one group under the root.
    #[staticmethod]
    fn parallel(group: Text<'_>, profiles: &Bound<'_, PyAny>) -> PyResult<Self> {
        let inner = |item: PyResult<Bound<'_, PyAny>>| Ok(item?.cast::<Self>()?.get().0.clone());
        let all = profiles.try_iter()?.map(inner).collect::<PyResult<Vec<_>>>()?;
        Ok(profiles.py().detach(|| timertree::Profile::parallel(&group, all)).into())
    }

    /// The top of the tree.
    #[getter]
    fn root(&self) -> Node {
        Node::new(&self.0, self.0.root())
    }

    /// The node at a path below the root, given as names or as one list of them, or else `None`.
    ///
    /// A name may leave out modules, as long as it fits only one child.
    #[pyo3(signature = (*path))]
    fn find(&self, path: &Bound<'_, PyTuple>) -> PyResult<Option<Node>> {
        let names: PyResult<Vec<Bound<'_, PyAny>>> = match path.get_item(0) {
            Ok(list) if path.len() == 1 && !list.is_instance_of::<PyString>() => list.extract(),
            _ => path.extract(),
        };
        let names: PyResult<Vec<_>> =
            names.and_then(|names| names.iter().map(owned_text).collect());
        let names =
            names.map_err(|_| PyTypeError::new_err("a path is made of names, each a str"))?;
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        Ok(self.0.find(&names).map(|node| Node::new(&self.0, node)))
    }

    /// The gauge of that name, or `None`.
    fn gauge(&self, name: Text<'_>) -> Option<Gauge> {
        let gauge = self.0.gauge(&name)?;
        Some(Gauge {
            value: gauge.value(),
            min: gauge.min(),
            max: gauge.max(),
            count: gauge.count(),
        })
    }

    /// The counter of that name, or `None`.
    fn counter(&self, name: Text<'_>) -> Option<u64> {
        self.0.counter(&name)
    }

    /// The metadata of that key, or `None`.
    fn metadata(&self, key: Text<'_>) -> Option<&str> {
        self.0.metadata(&key)
    }

    /// What the profile says about the run: where the time went, and what is slow.
    fn findings(&self, py: Python<'_>) -> Vec<Finding> {
        let convert = |finding: timertree::Finding| Finding {
            kind: finding.kind().into(),
            is_warning: finding.is_warning(),
            text: finding.to_string(),
        };
        py.detach(|| self.0.findings().into_iter().map(convert).collect())
    }

    /// A dictionary for each node, with the columns of the CSV output. `pandas.DataFrame` takes them.
    fn rows<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("timertree._views")?.call_method1("rows", (self._text(py, "csv")?,))
    }

    /// The page, for a notebook.
    fn _repr_html_<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("timertree._views")?.call_method1("inline_page", (self._text(py, "html")?,))
    }

    /// The profile in a format that is text.
    fn _text(&self, py: Python<'_>, format: &str) -> PyResult<String> {
        let info = Format::ALL.iter().find(|info| info.name == format);
        let format = info.ok_or_else(|| PyValueError::new_err("no such format"))?.format;
        let mut text = Vec::new();
        py.detach(|| format.write(&self.0, &ViewOptions::default(), &mut text))?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    fn __str__(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.to_string())
    }

    fn __repr__(&self) -> String {
        let (nodes, seconds) = (self.0.nodes().len(), self.0.root().total().as_secs_f64());
        format!("<timertree.Profile of {nodes} nodes, {seconds:.3} s>")
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Py<PyBytes>,))> {
        let bytes = py.detach(|| postcard::to_stdvec(&*self.0)).map_err(to_python_error)?;
        Ok((py.get_type::<Self>().getattr("_from_bytes")?, (PyBytes::new(py, &bytes).unbind(),)))
    }

    /// Saved pickles name this method, so it must stay.
    #[classmethod]
    fn _from_bytes(class: &Bound<'_, pyo3::types::PyType>, bytes: &[u8]) -> PyResult<Self> {
        let profile = class.py().detach(|| postcard::from_bytes::<timertree::Profile>(bytes));
        let cause = "cannot unpickle a profile: it is damaged, or from a later timertree";
        profile.map(Self::from).map_err(|_| to_python_error(cause))
    }
}

/// The last, lowest and highest value of a gauge, and how often it was set.
#[pyclass(frozen, get_all, module = "timertree")]
pub struct Gauge {
    value: f64,
    min: f64,
    max: f64,
    count: u64,
}

#[pymethods]
impl Gauge {
    fn __repr__(&self) -> String {
        let Self { value, min, max, count } = self;
        format!("<timertree.Gauge {value}, from {min} to {max}, set {count} times>")
    }
}

/// One sentence about a run. `kind` is a stable word, such as `straggler`.
#[pyclass(frozen, get_all, module = "timertree")]
pub struct Finding {
    kind: String,
    is_warning: bool,
    text: String,
}

#[pymethods]
impl Finding {
    fn __str__(&self) -> &str {
        &self.text
    }

    fn __repr__(&self) -> String {
        format!("<timertree.Finding {}: {}>", self.kind, self.text)
    }
}
