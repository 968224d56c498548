state: state
timezone: UTC
kafka: {brokers: ["${BROKER}"], max_wait: "${MAX_WAIT}"}
inbox: {folder: inbox}
sinks: {crm: {url: "sqlite:crm.db"}}
defaults:
  phone: {country: CN}
  hold_above: 0.9
  deliver: {sink: crm, table: calls}
profiles:
  nps: {}
  late: {region: {province: province, table: regions.csv}}
