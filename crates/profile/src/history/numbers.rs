//! Numbers in as few bytes as they need: seven bits to a byte, lowest first, with the top bit set on
//! all bytes but the last. Each function that takes something gives `None` if the input is damaged.

pub(super) fn put(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub(super) fn take(input: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *input.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// The sign goes in the lowest bit, so that a small negative number is short too.
pub(super) fn put_signed(out: &mut Vec<u8>, number: i64) {
    put(out, ((number << 1) ^ (number >> 63)) as u64);
}

pub(super) fn take_signed(input: &mut &[u8]) -> Option<i64> {
    take(input).map(|bits| (bits >> 1) as i64 ^ -((bits & 1) as i64))
}

pub(super) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

pub(super) fn take_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::try_from(take(input)?).ok()?;
    input.split_off(..length)
}

/// Up to 64 numbers, most of which are zero: a bit for each that is not, and then those.
pub(super) fn put_sparse(out: &mut Vec<u8>, numbers: &[u64]) {
    let bits = numbers.iter().rev();
    put(out, bits.fold(0, |all, &it| all << 1 | u64::from(it != 0)));
    for &number in numbers.iter().filter(|&&it| it != 0) {
        put(out, number);
    }
}

/// Any numbers after the first `N` are passed over, since a later release may have written them.
pub(super) fn take_sparse<const N: usize>(input: &mut &[u8]) -> Option<[u64; N]> {
    let (mut bits, mut numbers) = (take(input)?, [0; N]);
    while bits != 0 {
        let number = take(input)?;
        if let Some(place) = numbers.get_mut(bits.trailing_zeros() as usize) {
            *place = number;
        }
        bits &= bits - 1;
    }
    Some(numbers)
}
