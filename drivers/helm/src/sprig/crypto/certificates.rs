//! Makes certificates with the same contents as Sprig's.

use std::net::IpAddr;
use std::time::Duration;

use caisson_pki::key::Key;
use caisson_pki::pem;
use caisson_pki::signed::{ToBeSigned, extension, serial_number, sign};
use der::asn1::{Any, Ia5String, OctetString, PrintableStringRef};
use der::oid::db::{rfc4519, rfc5280};
use der::{DateTime, Decode, Encode, Tag};
use sha2::{Digest, Sha256};
use x509_cert::attr::AttributeTypeAndValue;
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, KeyUsages,
    SubjectAltName, SubjectKeyIdentifier,
};
use x509_cert::name::{Name, RdnSequence};
use x509_cert::time::Validity;
use x509_cert::{Certificate, SubjectPublicKeyInfo, Version};

use super::bug;
use super::keys::{
    Randomness, first_pem_block, generate_ed25519, generate_rsa, random_array, read_key,
    spend_for_signature,
};
use crate::budget;
use crate::draws::{self, Generator, draw};
use crate::failure::{Failure, Outcome};
use crate::function::{Arguments, Function, Parameter as P};
use crate::slow_values::{Quality, Quota};
use crate::sprig::encodings::decode_base64;
use crate::value::{List, ListType, Object, Secrecy, Text, Value};

const TYPE_NAME: &str = "sprig.certificate";
const SECONDS_IN_DAY: i64 = 24 * 60 * 60;
const KEY_ID_BYTES: usize = 20;
const NEW_KEYS: Quota = Quota {
    what: "certificate keys",
    most: 48,
};

pub(super) fn find(name: &str) -> Option<Function> {
    const LIST: P = P::List(ListType::Any);
    const CA: P = P::Object(TYPE_NAME);
    Some(match name {
        "genCA" => Function::new(&[P::Text, P::Int], generate_ca),
        "genCAWithKey" => Function::new(&[P::Text, P::Int, P::Text], generate_ca),
        "genSelfSignedCert" => Function::new(&[P::Text, LIST, LIST, P::Int], generate_leaf),
        "genSelfSignedCertWithKey" => {
            Function::new(&[P::Text, LIST, LIST, P::Int, P::Text], generate_leaf)
        }
        "genSignedCert" => Function::new(&[P::Text, LIST, LIST, P::Int, CA], generate_leaf),
        "genSignedCertWithKey" => {
            Function::new(&[P::Text, LIST, LIST, P::Int, CA, P::Text], generate_leaf)
        }
        "buildCustomCert" => Function::new(&[P::Text, P::Text], build_custom),
        _ => return None,
    })
}

/// A certificate and its private key, both in PEM.
struct Pair {
    certificate: Text,
    key: Text,
}

impl Object for Pair {
    fn type_name(&self) -> &'static str {
        TYPE_NAME
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("Cert", self.certificate.clone().into()),
            ("Key", self.key.clone().into()),
        ]
    }

    fn secrecy(&self) -> Secrecy {
        self.certificate.secrecy().max(self.key.secrecy())
    }
}

struct Order<'a> {
    common_name: &'a str,
    alt_names: Vec<GeneralName>,
    days: i64,
    is_ca: bool,
    /// Without one, the certificate signs itself.
    signer: Option<&'a Pair>,
    /// Without one, a key is made.
    key: Option<&'a Text>,
}

fn generate_ca(given: &Arguments) -> Outcome<Value> {
    let order = Order {
        common_name: given.str(0),
        alt_names: Vec::new(),
        days: given.int(1),
        is_ca: true,
        signer: None,
        key: given.last().and_then(Value::as_text),
    };
    draw_pair("genCA", given, &order)
}

fn generate_leaf(given: &Arguments) -> Outcome<Value> {
    let order = Order {
        common_name: given.str(0),
        alt_names: alt_names(given.list(2), given.list(1))?,
        days: given.int(3),
        is_ca: false,
        signer: given.get(4).and_then(Value::as_object),
        key: given.last().and_then(Value::as_text),
    };
    draw_pair("genCert", given, &order)
}

fn draw_pair(name: &str, given: &Arguments, order: &Order) -> Outcome<Value> {
    let drawn = draw(name, given, |generator| {
        Ok(List::of_strings(order.issue(generator)?).into())
    })?;
    let texts = drawn
        .as_list()
        .map(|list| list.iter().filter_map(Value::as_text));
    match texts.into_iter().flatten().collect::<Vec<_>>()[..] {
        [certificate, key] => Ok(Value::object(Pair {
            certificate: certificate.clone(),
            key: key.clone(),
        })),
        _ => Err(bug("a certificate that was kept is damaged")),
    }
}

fn alt_names(hosts: &List, addresses: &List) -> Outcome<Vec<GeneralName>> {
    budget::spend((hosts.len() + addresses.len()).saturating_mul(100))?;
    let mut names = Vec::new();
    for host in hosts.iter() {
        let host = host
            .as_text()
            .ok_or_else(|| P::Text.mismatch(host))?
            .as_str();
        let not_ascii = |_| Failure::new(format!("the DNS name {host:?} is not in ASCII"));
        names.push(GeneralName::DnsName(
            Ia5String::new(host).map_err(not_ascii)?,
        ));
    }
    for address in addresses.iter() {
        let text = address
            .as_text()
            .ok_or_else(|| P::Text.mismatch(address))?
            .as_str();
        let bytes = match text.parse().map(|address: IpAddr| address.to_canonical()) {
            Ok(IpAddr::V4(address)) => address.octets().to_vec(),
            Ok(IpAddr::V6(address)) => address.octets().to_vec(),
            Err(_) => return Err(Failure::new(format!("{text:?} is not an IP address"))),
        };
        names.push(GeneralName::IpAddress(
            OctetString::new(bytes).map_err(bug)?,
        ));
    }
    Ok(names)
}

struct Signer {
    key: Key,
    name: Name,
    key_id: Option<SubjectKeyIdentifier>,
}

impl Signer {
    fn read(pair: &Pair) -> Outcome<Self> {
        let certificate = read_certificate(&pair.certificate)?;
        let (content, key) = (certificate.tbs_certificate(), read_key(pair.key.as_str())?);
        if key.public_key().map_err(bug)? != *content.subject_public_key_info() {
            return Err(Failure::safe(
                "the CA's key does not belong to its certificate",
            ));
        }
        Ok(Self {
            key,
            name: content.subject().clone(),
            key_id: content.get_extension().ok().flatten().map(|(_, id)| id),
        })
    }
}

impl Order<'_> {
    /// Returns the certificate and the key.
    fn issue(&self, generator: &mut Generator) -> Outcome<[String; 2]> {
        let validity = validity(self.days)?;
        let signer = self.signer.map(Signer::read).transpose()?;
        let key = match self.key {
            Some(text) => read_key(text.as_str())?,
            None => match NEW_KEYS.take_one()? {
                Quality::StandIn => generate_ed25519(generator),
                Quality::Real => generate_rsa(2048, generator)?,
            },
        };
        let (subject, public_key) = (self.subject().map_err(bug)?, key.public_key().map_err(bug)?);
        let (signing_key, issuer, issuer_id) = match &signer {
            Some(signer) => (&signer.key, signer.name.clone(), signer.key_id.clone()),
            None => (&key, subject.clone(), None),
        };
        spend_for_signature(signing_key)?;
        let issuer_id = issuer_id.filter(|_| issuer != subject);
        let content = ToBeSigned {
            version: Version::V3,
            serial_number: serial_number(random_array(generator)).map_err(bug)?,
            signature: signing_key.signature_algorithm(),
            extensions: self.extensions(&public_key, issuer_id).map_err(bug)?,
            issuer,
            validity,
            subject,
            public_key,
        };
        let der = sign(&content, signing_key, &mut Randomness(generator)).map_err(bug)?;
        Ok([
            pem::write("CERTIFICATE", &der),
            key.traditional_pem().map_err(bug)?,
        ])
    }

    fn subject(&self) -> der::Result<Name> {
        let mut sequence = RdnSequence::default();
        if !self.common_name.is_empty() {
            let tag = match PrintableStringRef::new(self.common_name) {
                Ok(_) => Tag::PrintableString,
                Err(_) => Tag::Utf8String,
            };
            let attribute = AttributeTypeAndValue {
                oid: rfc4519::CN,
                value: Any::new(tag, self.common_name.as_bytes())?,
            };
            sequence.push(vec![attribute].try_into()?);
        }
        Name::from_der(&sequence.to_der()?)
    }

    fn extensions(
        &self,
        public_key: &SubjectPublicKeyInfo,
        issuer_id: Option<SubjectKeyIdentifier>,
    ) -> caisson_pki::Result<Vec<Extension>> {
        let mut usages = KeyUsages::DigitalSignature | KeyUsages::KeyEncipherment;
        if self.is_ca {
            usages |= KeyUsages::KeyCertSign;
        }
        let purposes = vec![rfc5280::ID_KP_SERVER_AUTH, rfc5280::ID_KP_CLIENT_AUTH];
        let constraints = BasicConstraints {
            ca: self.is_ca,
            path_len_constraint: None,
        };
        let mut extensions = vec![
            extension(&KeyUsage(usages), true)?,
            extension(&ExtendedKeyUsage(purposes), false)?,
            extension(&constraints, true)?,
        ];
        if self.is_ca {
            let digest = Sha256::digest(public_key.subject_public_key.raw_bytes());
            let id = SubjectKeyIdentifier(OctetString::new(&digest[..KEY_ID_BYTES])?);
            extensions.push(extension(&id, false)?);
        }
        if let Some(id) = issuer_id {
            let id = AuthorityKeyIdentifier {
                key_identifier: Some(id.0),
                ..AuthorityKeyIdentifier::default()
            };
            extensions.push(extension(&id, false)?);
        }
        if !self.alt_names.is_empty() {
            let names = SubjectAltName(self.alt_names.clone());
            extensions.push(extension(&names, self.common_name.is_empty())?);
        }
        Ok(extensions)
    }
}

fn validity(days: i64) -> Outcome<Validity> {
    let date = |seconds: i64| {
        let since_1970 = Duration::from_secs(seconds.try_into().ok()?);
        DateTime::from_unix_duration(since_1970).ok()
    };
    let now = draws::current_time_ms() / 1000;
    match (
        date(now),
        date(days.saturating_mul(SECONDS_IN_DAY).saturating_add(now)),
    ) {
        (Some(start), Some(end)) => Ok(Validity::new(start.into(), end.into())),
        _ => Err(Failure::safe(
            "the certificate must end between the years 1970 and 9999",
        )),
    }
}

fn read_certificate(text: &Text) -> Outcome<Certificate> {
    budget::spend(text.len() * 4)?;
    let Some((_, der)) = first_pem_block(text.as_str()) else {
        return Err(Failure::safe("the certificate is not in PEM"));
    };
    Certificate::from_der(&der).map_err(|_| Failure::safe("the certificate is damaged"))
}

fn build_custom(given: &Arguments) -> Outcome<Value> {
    let decode = |position: usize, what: &str| {
        budget::spend(given.text(position).len())?;
        match decode_base64(given.text(position).as_bytes()) {
            Ok(bytes) => Ok(Text::from_bytes(bytes)),
            Err(_) => Err(Failure::safe(format!("the {what} is not in base64"))),
        }
    };
    let (certificate, key) = (decode(0, "certificate")?, decode(1, "private key")?);
    read_certificate(&certificate)?;
    read_key(key.as_str())?;
    Ok(Value::object(Pair { certificate, key }))
}
