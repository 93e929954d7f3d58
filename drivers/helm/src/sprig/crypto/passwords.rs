//! `bcrypt`, `htpasswd` and `derivePassword`. Sprig gives their errors as the result.

use base64::engine::general_purpose::NO_PAD;
use base64::engine::{Engine, GeneralPurpose};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::keys::random_array;
use super::{bug, spend_share};
use crate::draws::draw;
use crate::failure::Outcome;
use crate::function::{Arguments, Function, Parameter as P};
use crate::slow_values::{Quality, Quota};
use crate::value::{IntType, Text, Value};

const BCRYPT_COST: u32 = 10;
const LOWEST_BCRYPT_COST: u32 = 4;
const LONGEST_BCRYPT_PASSWORD: usize = 72;
const NEW_HASHES: Quota = Quota {
    what: "password hashes",
    most: 100,
};
/// The Master Password algorithm starts both of its inputs with this.
const SCOPE: &[u8] = b"com.lyndir.masterpassword";

pub(super) fn find(name: &str) -> Option<Function> {
    const COUNTER: P = P::Integer(IntType::Uint32);
    Some(match name {
        "bcrypt" => Function::new(&[P::Text], |given| bcrypt(given, given.text(0), "")),
        "htpasswd" => Function::new(&[P::Text, P::Text], |given| match given.str(0) {
            user if user.contains(':') => Ok(format!("invalid username: {user}").into()),
            user => bcrypt(given, given.text(1), &format!("{user}:")),
        }),
        "derivePassword" => Function::new(&[COUNTER, P::Text, P::Text, P::Text, P::Text], derive),
        _ => return None,
    })
}

fn bcrypt(given: &Arguments, password: &Text, start: &str) -> Outcome<Value> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::BCRYPT, NO_PAD);
    if password.len() > LONGEST_BCRYPT_PASSWORD {
        let problem = "bcrypt: password length exceeds 72 bytes";
        return Ok(format!("{start}failed to encrypt string with bcrypt: {problem}").into());
    }
    draw("bcrypt", given, |generator| {
        let cost = match NEW_HASHES.take_one()? {
            Quality::StandIn => LOWEST_BCRYPT_COST,
            Quality::Real => BCRYPT_COST,
        };
        let mut terminated = [password.as_bytes(), b"\0"].concat();
        terminated.truncate(LONGEST_BCRYPT_PASSWORD);
        let salt = random_array(generator);
        let hash = bcrypt::bcrypt(cost, salt, &terminated);
        // The format has always left out the last byte.
        let (salt, hash) = (BASE64.encode(salt), BASE64.encode(&hash[..23]));
        Ok(format!("{start}$2a${BCRYPT_COST}${salt}{hash}").into())
    })
}

fn derive(given: &Arguments) -> Outcome<Value> {
    let Some(shapes) = shapes_of(given.str(1)) else {
        return Ok(format!("cannot find password template {}", given.str(1)).into());
    };
    spend_share(4)?;
    let scoped =
        |text: &Text| [SCOPE, &(text.len() as u32).to_be_bytes(), text.as_bytes()].concat();
    let (password, user, site) = (given.text(2), given.text(3), given.text(4));
    let mut key = [0; 64];
    let parameters = scrypt::Params::new(15, 8, 2).map_err(bug)?;
    scrypt::scrypt(password.as_bytes(), &scoped(user), &parameters, &mut key).map_err(bug)?;
    let mut mac = Hmac::<Sha256>::new_from_slice(&key).map_err(bug)?;
    mac.update(&scoped(site));
    mac.update(&(given.int(0) as u32).to_be_bytes());
    let seed = mac.finalize().into_bytes();

    let shapes: Vec<&str> = shapes.split(' ').collect();
    let shape = shapes[usize::from(seed[0]) % shapes.len()];
    let mut derived = String::new();
    for (class, choice) in shape.chars().zip(&seed[1..]) {
        let members = members_of(class).as_bytes();
        derived.push(members[usize::from(*choice) % members.len()].into());
    }
    Ok(derived.into())
}

/// The algorithm fixes these, and their order. Each letter stands for a class of characters.
fn shapes_of(kind: &str) -> Option<&'static str> {
    Some(match kind {
        "maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        "long" => {
            "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv \
             CvccCvcvCvcvno CvcvnoCvccCvcv CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc \
             CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv CvccCvccCvcvno \
             CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc \
             CvccCvcvCvccno"
        }
        "medium" => "CvcnoCvc CvcCvcno",
        "short" => "Cvcn",
        "basic" => "aaanaaan aannaaan aaannaaa",
        "pin" => "nnnn",
        _ => return None,
    })
}

fn members_of(class: char) -> &'static str {
    match class {
        'C' => "BCDFGHJKLMNPQRSTVWXYZ",
        'v' => "aeiou",
        'c' => "bcdfghjklmnpqrstvwxyz",
        'a' => "AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz",
        'n' => "0123456789",
        'o' => "@&%?,=[]_:-+*$#!'^~;()/.",
        _ => "AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()",
    }
}
