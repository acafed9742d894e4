//! Reads what only the root has: metadata, gauges, counters, incidents and origin.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::cursor::{Cursor, ParseError, Parsed};
use super::{BASE_VERSION, OUR_VERSION, incident_name, is_version_key};
use crate::data::incidents::{Incident, Incidents};
use crate::data::{Gauge, Origin, Profile};

type Pairs<'a> = Vec<(Cow<'a, str>, Cow<'a, str>)>;

#[derive(Default)]
pub(super) struct Sections<'a> {
    /// The section that the cursor is in, for an error to name.
    pub current: Option<&'static str>,
    metadata: Pairs<'a>,
    /// The profile's own values for the keys that the file's versions occupy.
    shadowed: Pairs<'a>,
    gauges: BTreeMap<String, Gauge>,
    counters: BTreeMap<String, u64>,
    incidents: Incidents,
    origin: Origin,
    steps: Vec<u8>,
}

impl<'a> Sections<'a> {
    /// Reads the value of the root's `key`, or passes it if the key is unknown.
    pub fn read(&mut self, json: &mut Cursor<'a>, key: &str) -> Parsed {
        const NAMED: [&str; 5] = ["metadata", "gauges", "counters", "incidents", "origin"];
        self.current = NAMED.into_iter().find(|name| *name == key);
        match key {
            "metadata" => json.object(|json, key| {
                let (at, value) = (json.position(), text(json)?);
                check_version(&key, &value).map_err(|cause| ParseError::new(at, cause))?;
                self.metadata.push((key, value));
                Ok(())
            }),
            "shadowed_metadata" => json.object(|json, key| {
                self.shadowed.push((key, text(json)?));
                Ok(())
            }),
            "gauges" if json.peek() == Some(b'[') => json.list(|json| self.gauge(json, None)),
            "gauges" => json.object(|json, name| self.gauge(json, Some(name))),
            "counters" => json.object(|json, name| {
                self.counters.insert(name.into(), json.count()?);
                Ok(())
            }),
            "incidents" => json.object(|json, name| {
                match Incident::ALL.into_iter().find(|&kind| incident_name(kind) == name) {
                    Some(kind) => self.incidents.note(kind, json.count()?),
                    None => drop(json.skip()?),
                }
                Ok(())
            }),
            "origin" => json.object(|json, key| {
                match &*key {
                    "process" => self.origin.process = id(json)?,
                    "serial" => self.origin.serial = json.count()?,
                    "reports_to" => self.origin.reports_to = id(json)?,
                    _ => drop(json.skip()?),
                }
                Ok(())
            }),
            "steps" => steps(json).map(|steps| self.steps = steps),
            _ => json.skip().map(drop),
        }?;
        self.current = None;
        Ok(())
    }

    fn gauge(&mut self, json: &mut Cursor<'a>, mut name: Option<Cow<'a, str>>) -> Parsed {
        let (at, gauge) = (json.position(), gauge(json, &mut name)?);
        let name = name.ok_or_else(|| ParseError::new(at, "the gauge has no \"name\""))?;
        self.gauges.insert(name.into(), gauge);
        Ok(())
    }

    /// Moves all into `profile`. Returns whether timertree wrote the file.
    pub fn finish(mut self, profile: &mut Profile) -> bool {
        let is_ours = self.metadata.iter().any(|(key, _)| key == OUR_VERSION.0);
        if is_ours {
            self.metadata.retain(|(key, _)| !is_version_key(key));
            self.metadata.append(&mut self.shadowed);
        }
        profile.metadata = self.metadata.into_iter().collect();
        (profile.gauges, profile.counters) = (self.gauges.into(), self.counters.into());
        (profile.incidents, profile.origin) = (self.incidents, self.origin);
        profile.steps = self.steps;
        is_ours
    }
}

fn steps(json: &mut Cursor<'_>) -> Parsed<Vec<u8>> {
    let at = json.position();
    let bytes = super::base64::decode(&json.string()?);
    bytes.ok_or_else(|| ParseError::new(at, "expected the steps, in base64"))
}

/// Reads a gauge, and its `name` if that is not known yet. A number that is absent is NaN, which
/// many tools write as `null`.
pub(super) fn gauge<'a>(json: &mut Cursor<'a>, name: &mut Option<Cow<'a, str>>) -> Parsed<Gauge> {
    let mut gauge = Gauge { value: f64::NAN, min: f64::NAN, max: f64::NAN, count: 1, stamp: 0 };
    json.object(|json, key| {
        match &*key {
            "name" if name.is_none() => *name = Some(json.string()?),
            "value" => gauge.value = json.float()?,
            "min" => gauge.min = json.float()?,
            "max" => gauge.max = json.float()?,
            "count" => gauge.count = json.count()?,
            "time" => gauge.stamp = json.nanos()?,
            _ => drop(json.skip()?),
        }
        Ok(())
    })?;
    Ok(gauge)
}

/// An identifier: hexadecimal in a string, as JavaScript would round a number.
pub(super) fn id(json: &mut Cursor<'_>) -> Parsed<u64> {
    let at = json.position();
    u64::from_str_radix(&json.string()?, 16)
        .map_err(|_| ParseError::new(at, "expected an id of at most 16 hexadecimal digits"))
}

/// A string's content, or the JSON of any other value.
fn text<'a>(json: &mut Cursor<'a>) -> Parsed<Cow<'a, str>> {
    if json.peek() == Some(b'"') { json.string() } else { json.skip().map(Cow::from) }
}

/// Refuses a version whose first two numbers are above those that we write.
fn check_version(key: &str, found: &str) -> Result<(), String> {
    let Some((_, ours)) = [OUR_VERSION, BASE_VERSION].into_iter().find(|pair| pair.0 == key) else {
        return Ok(());
    };
    let numbers = |version: &str| {
        let mut parts = version.split('.').map(|part| part.parse::<u64>().ok());
        Some((parts.next()??, parts.next().unwrap_or(Some(0))?))
    };
    match numbers(found) {
        None => Err(format!("{key} \"{found:.30}\" is no version that this timertree knows")),
        newer if newer > numbers(ours) => Err(format!(
            "{key} {found:.30} is newer than {ours}, the version that this timertree reads; upgrade it"
        )),
        _ => Ok(()),
    }
}
