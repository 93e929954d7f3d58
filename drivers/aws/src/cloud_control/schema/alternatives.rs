//! What to use in place of a type that Cloud Control cannot provision.

use caisson_sdk::Error;

/// Each entry has a type, and the advice for it. A test checks the types that the advice names.
pub(super) const ALTERNATIVES: &[(&str, &str)] = &[
    (
        "AWS::AmazonMQ::ConfigurationAssociation",
        "set `Configuration` on the `aws.AmazonMQ.Broker`",
    ),
    (
        "AWS::CertificateManager::Certificate",
        "use `aws.acm_certificate`",
    ),
    (
        "AWS::EC2::NetworkAclEntry",
        "put the entries in an `aws.cloudformation_stack`, and pass it the id of the \
         `aws.EC2.NetworkAcl` as a parameter",
    ),
    (
        "AWS::ElastiCache::SecurityGroup",
        "use `aws.EC2.SecurityGroup`",
    ),
    (
        "AWS::ElastiCache::SecurityGroupIngress",
        "use `aws.EC2.SecurityGroupIngress`",
    ),
    (
        "AWS::IAM::AccessKey",
        "have the program assume an `aws.IAM.Role`, or else make the key in an \
         `aws.cloudformation_stack` that writes it to a secret",
    ),
    (
        "AWS::IAM::Policy",
        "use `aws.IAM.RolePolicy`, `aws.IAM.UserPolicy` or `aws.IAM.GroupPolicy`, or \
         `aws.IAM.ManagedPolicy` for a policy that several of them share",
    ),
    (
        "AWS::IAM::UserToGroupAddition",
        "set `Groups` on the `aws.IAM.User`",
    ),
    (
        "AWS::KinesisAnalytics::Application",
        "use `aws.KinesisAnalyticsV2.Application`",
    ),
    (
        "AWS::PinpointEmail::ConfigurationSet",
        "use `aws.SES.ConfigurationSet`",
    ),
    (
        "AWS::PinpointEmail::Identity",
        "use `aws.SES.EmailIdentity`",
    ),
    ("AWS::RDS::DBSecurityGroup", "use `aws.EC2.SecurityGroup`"),
    (
        "AWS::RDS::DBSecurityGroupIngress",
        "use `aws.EC2.SecurityGroupIngress`",
    ),
    (
        "AWS::Redshift::ClusterSecurityGroup",
        "use `aws.EC2.SecurityGroup`",
    ),
    (
        "AWS::Redshift::ClusterSecurityGroupIngress",
        "use `aws.EC2.SecurityGroupIngress`",
    ),
    ("AWS::Route53::RecordSet", "use `aws.route53_record`"),
    (
        "AWS::Route53::RecordSetGroup",
        "use one `aws.route53_record` for each record",
    ),
    (
        "AWS::SNS::TopicPolicy",
        "use one `aws.SNS.TopicInlinePolicy` for each topic",
    ),
    (
        "AWS::SQS::QueuePolicy",
        "use one `aws.SQS.QueueInlinePolicy` for each queue",
    ),
    ("AWS::WAF::IPSet", "use `aws.WAFv2.IPSet`"),
    ("AWS::WAF::WebACL", "use `aws.WAFv2.WebACL`"),
    ("AWS::WAFRegional::IPSet", "use `aws.WAFv2.IPSet`"),
    ("AWS::WAFRegional::WebACL", "use `aws.WAFv2.WebACL`"),
    (
        "AWS::WAFRegional::WebACLAssociation",
        "use `aws.WAFv2.WebACLAssociation`",
    ),
];

pub(crate) fn not_provisionable(type_name: &str) -> Error {
    let specific = ALTERNATIVES.iter().find(|(name, _)| *name == type_name);
    let advice = match specific {
        Some((_, advice)) => advice,
        None => "put it in the template of an `aws.cloudformation_stack`",
    };
    Error::not_found(format!(
        "Cloud Control cannot provision {type_name}: {advice}"
    ))
}
