state: state
timezone: UTC
http: {users: users.yaml}
sinks: {crm: {url: "sqlite:crm.db"}}
defaults:
  phone: {country: CN}
  deliver: {sink: crm, table: calls}
profiles:
  nps:
    person: customer
    sample: {by: [province], size: 4, per: month}
    split: {cati: 3, web: 1}
    expect: {senders: [gd, sh], every: month, by: 5}
    report: {metrics: [{name: shops, distinct: shop}]}
  plain: {deliver: {sink: crm, table: others}}
