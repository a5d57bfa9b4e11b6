//! Client certificates that the API server accepts.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{BasicConstraints, CertificateParams, DistinguishedName, DnType, IsCa, KeyPair, PublicKeyData, SigningKey};
use yasna::DERWriter;
use yasna::models::ObjectIdentifier;
use yasna::tags::TAG_UTCTIME;

use super::{ControlPlane, DRIFTLOG};

const AUTHORITY: &str = "clients";
const COMMON_NAME: [u64; 4] = [2, 5, 4, 3];
const ECDSA_WITH_SHA256: [u64; 7] = [1, 2, 840, 10045, 4, 3, 2];

/// The certificate and the key of the authority for clients, as PEM.
pub(super) fn authority() -> (String, String) {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, AUTHORITY);
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).expect("a key can be made");
    (params.self_signed(&key).expect("a certificate can be made").pem(), key.serialize_pem())
}

impl ControlPlane {
    /// Returns a certificate for user `driftlog` in X.509 `version` 1 or 3, and its key, as PEM. It writes the DER
    /// itself, because rcgen cannot write version 1.
    pub fn client_certificate(&self, version: u8) -> (String, String) {
        let signer = std::fs::read_to_string(self.file("clients.key")).expect("the folder is ours");
        let signer = KeyPair::from_pem(&signer).expect("it is a key");
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).expect("a key can be made");

        let content = yasna::construct_der(|writer| {
            writer.write_sequence(|fields| {
                if version > 1 {
                    fields.next().write_tagged(yasna::Tag::context(0), |field| field.write_u8(version - 1));
                }
                fields.next().write_u8(1);
                write_algorithm(fields.next());
                write_name(fields.next(), AUTHORITY);
                fields.next().write_sequence(|validity| {
                    for time in [b"200101000000Z", b"491231000000Z"] {
                        validity.next().write_tagged_implicit(TAG_UTCTIME, |field| field.write_bytes(time));
                    }
                });
                write_name(fields.next(), DRIFTLOG);
                fields.next().write_der(&key.subject_public_key_info());
            })
        });

        let signature = signer.sign(&content).expect("the key signs");
        let certificate = yasna::construct_der(|writer| {
            writer.write_sequence(|fields| {
                fields.next().write_der(&content);
                write_algorithm(fields.next());
                fields.next().write_bitvec_bytes(&signature, signature.len() * 8);
            })
        });

        let pem = format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", STANDARD.encode(certificate));
        (pem, key.serialize_pem())
    }
}

fn write_algorithm(writer: DERWriter) {
    writer.write_sequence(|fields| fields.next().write_oid(&ObjectIdentifier::from_slice(&ECDSA_WITH_SHA256)));
}

fn write_name(writer: DERWriter, common_name: &str) {
    writer.write_sequence(|names| {
        names.next().write_set(|attributes| {
            attributes.next().write_sequence(|attribute| {
                attribute.next().write_oid(&ObjectIdentifier::from_slice(&COMMON_NAME));
                attribute.next().write_utf8_string(common_name);
            })
        })
    });
}
