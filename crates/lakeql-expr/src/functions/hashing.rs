//! Digests, and the two hashes by which Spark assigns buckets.

use md5::{Digest, Md5};
use sha1::Sha1;
use sha2::{Sha224, Sha256, Sha384, Sha512};
use twox_hash::XxHash64;

use super::function::Function;
use crate::engine::{Call, Node, Value};
use crate::error::Fallible;
use crate::types::Type;

const SEED: i64 = 42;
const LOWER_DIGITS: &[u8; 16] = b"0123456789abcdef";

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = &[
    Function("hash(values: any...) -> int",
        "Spark's Murmur3 hash, so `pmod(hash(x), 32)` is Spark's bucket. It depends on the type: INT 1 is not BIGINT 1.",
        |call| hash(call, |bytes, seed| murmur3(bytes, seed as u32).cast_signed().into())),
    Function("xxhash64(values: any...) -> bigint", "Spark's 64-bit xxHash.",
        |call| hash(call, |bytes, seed| XxHash64::oneshot(seed.cast_unsigned(), bytes).cast_signed())),
    Function("crc32(data: binary) -> bigint", "The CRC-32 checksum.",
        |call| call.map(|row| Ok(crc32fast::hash(row.bytes(0)).into()))),
    Function("md5(data: binary) -> string", "The MD5 digest, in hexadecimal.",
        |call| call.map(|row| Ok(hex(&Md5::digest(row.bytes(0))).into()))),
    Function("sha1, sha(data: binary) -> string", "The SHA-1 digest.",
        |call| call.map(|row| Ok(hex(&Sha1::digest(row.bytes(0))).into()))),
    Function("sha2(data: binary, bits: int) -> string", "The SHA-2 digest of 224, 256, 384 or 512 bits.",
        |call| call.map(|row| Ok(sha2(row.bytes(0), row.int(1)).into()))),
    Function("hex(value: any) -> string", "An integer, or the bytes of text, in upper-case hexadecimal.",
        to_hex),
    Function("unhex(digits: string) -> binary", "The bytes that the digits spell, or NULL.",
        |call| call.map(|row| Ok(unhex(row.text(0)).into()))),
];

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(LOWER_DIGITS[usize::from(digit)])).collect()
}

fn to_hex(call: Call) -> Fallible<Node> {
    if call.ty(0).is_number() {
        return call.cast_arg(0, Type::BigInt)?.map(|row| Ok(format!("{:X}", row.int(0)).into()));
    }
    let call = if call.ty(0) == Type::Binary { call } else { call.cast_arg(0, Type::String)? };
    call.map(|row| Ok(hex(row.bytes(0)).to_ascii_uppercase().into()))
}

fn unhex(digits: &str) -> Option<Vec<u8>> {
    let push = |byte: u8, digit: &u8| Some(byte << 4 | char::from(*digit).to_digit(16)? as u8);
    digits.as_bytes().rchunks(2).rev().map(|pair| pair.iter().try_fold(0, push)).collect()
}

fn sha2(data: &[u8], bits: i64) -> Option<String> {
    Some(match bits {
        224 => hex(&Sha224::digest(data)),
        0 | 256 => hex(&Sha256::digest(data)),
        384 => hex(&Sha384::digest(data)),
        512 => hex(&Sha512::digest(data)),
        _ => return None,
    })
}

/// Each value's hash seeds the next. NULL leaves it as it is.
fn hash(call: Call, hash_bytes: fn(&[u8], i64) -> i64) -> Fallible<Node> {
    let types: Vec<_> = call.args.iter().map(|arg| arg.ty).collect();
    call.accepting_nulls().map(move |row| {
        let mut hash = SEED;
        for (arg, ty) in types.iter().enumerate() {
            row.visit(arg, *ty, &mut |value, ty| hash = hash_value(value, ty, hash, hash_bytes));
        }
        Ok(hash.into())
    })
}

fn hash_value(value: &Value<'_>, ty: Type, seed: i64, hash_bytes: fn(&[u8], i64) -> i64) -> i64 {
    let hash = |bytes: &[u8]| hash_bytes(bytes, seed);
    // Adding zero turns -0.0 into 0.0.
    let normal = |float: f64| if float.is_nan() { f64::NAN } else { float + 0.0 };
    match *value {
        Value::Int(int) if ty.holds(i64::MAX) && ty != Type::Boolean => hash(&int.to_le_bytes()),
        Value::Int(int) => hash(&(int as i32).to_le_bytes()),
        Value::Float(float) if ty == Type::Float => hash(&(normal(float) as f32).to_le_bytes()),
        Value::Float(float) => hash(&normal(float).to_le_bytes()),
        Value::Decimal(digits) if ty.digits().0 <= 18 => hash(&(digits as i64).to_le_bytes()),
        Value::Decimal(digits) => {
            // The shortest two's complement, as Java's BigInteger writes it.
            let sign_bits = if digits < 0 { digits.leading_ones() } else { digits.leading_zeros() };
            hash(&digits.to_be_bytes()[(sign_bits as usize - 1) / 8..])
        }
        Value::Text(ref text) => hash(text.as_bytes()),
        Value::Bytes(ref bytes) => hash(bytes),
        Value::Null | Value::Texts(_) => seed,
    }
}

/// Spark departs from standard Murmur3: it mixes each trailing byte as a signed word of its own.
fn murmur3(bytes: &[u8], seed: u32) -> u32 {
    let (words, tail) = bytes.as_chunks();
    let tail = tail.iter().map(|byte| i32::from(byte.cast_signed()).cast_unsigned());
    let mut hash =
        words.iter().map(|word| u32::from_le_bytes(*word)).chain(tail).fold(seed, |hash, word| {
            let word = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
            (hash ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
        });
    hash ^= bytes.len() as u32;
    hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    hash ^ hash >> 16
}
