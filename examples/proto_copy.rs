//! Tensors from a binary log go into protobuf repeated fields one by one, or in bulk.
//!
//!     cargo run --release --example proto_copy

mod compare;

use std::io::{self, Read};

use compare::{Outcome, noise};
use prost::Message;
use timertree::timed;

#[derive(Clone, PartialEq, Message)]
struct Tensor {
    #[prost(uint32, tag = "1")]
    step: u32,
    #[prost(uint32, repeated, tag = "2")]
    shape: Vec<u32>,
    #[prost(float, repeated, tag = "3")]
    values: Vec<f32>,
}

#[derive(Clone, Copy)]
enum Fill {
    OneByOne,
    Bulk,
}

fn main() -> Outcome {
    let log = write_log(450);
    let variants = [("one-by-one", Fill::OneByOne), ("bulk", Fill::Bulk)];
    compare::main(variants, None, |how| convert(how, &log))
}

/// A record is a step, a rank, that many dimensions and the values, in four little-endian bytes each.
fn write_log(steps: u32) -> Vec<u8> {
    let shapes: [&[u32]; 3] = [&[3, 84, 84], &[128, 128], &[256]];
    let mut log = Vec::new();
    for (step, shape) in (0..steps).zip(shapes.into_iter().cycle()) {
        let values = noise(step.into(), shape.iter().product::<u32>() as usize);
        log.extend([step, shape.len() as u32].iter().chain(shape).flat_map(|n| n.to_le_bytes()));
        log.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    }
    log
}

/// Returns the whole log as length-delimited messages.
#[timed]
fn convert(how: Fill, mut log: &[u8]) -> Outcome<Vec<u8>> {
    let mut messages = Vec::with_capacity(log.len() + log.len() / 64);
    while !log.is_empty() {
        let mut tensor = read_header(&mut log)?;
        copy(how, &mut log, &mut tensor)?;
        let _encode = timertree::scope("encode");
        tensor.encode_length_delimited(&mut messages)?;
    }
    Ok(messages)
}

fn read_header(log: &mut &[u8]) -> io::Result<Tensor> {
    let mut number = || word(log).map(u32::from_le_bytes);
    let (step, rank) = (number()?, number()?);
    let shape = (0..rank).map(|_| number()).collect::<io::Result<_>>()?;
    Ok(Tensor { step, shape, values: Vec::new() })
}

#[timed]
fn copy(how: Fill, log: &mut &[u8], tensor: &mut Tensor) -> io::Result<()> {
    let len = tensor.shape.iter().product::<u32>() as usize;
    match how {
        Fill::OneByOne => {
            for _ in 0..len {
                tensor.values.push(f32::from_le_bytes(word(log)?));
            }
        }
        Fill::Bulk => {
            let bytes = log.split_off(..4 * len).ok_or(io::ErrorKind::UnexpectedEof)?;
            tensor.values.extend(bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)));
        }
    }
    Ok(())
}

fn word(log: &mut &[u8]) -> io::Result<[u8; 4]> {
    let mut bytes = [0; 4];
    log.read_exact(&mut bytes)?;
    Ok(bytes)
}

#[test]
fn both_variants_give_identical_bytes_that_decode_to_the_logged_tensors() {
    let log = write_log(3);
    compare::interleave(1, [Fill::OneByOne, Fill::Bulk], |how| convert(how, &log)).unwrap();
    let messages = convert(Fill::Bulk, &log).unwrap();
    let first = Tensor::decode_length_delimited(&messages[..]).unwrap();
    assert_eq!(first, Tensor { step: 0, shape: vec![3, 84, 84], values: noise(0, 3 * 84 * 84) });
}

#[test]
fn variants_that_disagree_are_an_error() {
    assert!(compare::interleave(1, [1, 2], Ok).is_err());
}
