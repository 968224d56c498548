state: state
timezone: UTC
sinks:
  crm: {url: "sqlite:crm.db"}
  spare: {url: "sqlite:spare.db"}
defaults:
  phone: {country: CN}
  hold_above: 0.9
  deliver: {sink: crm, table: calls}
  report: {by: channel, metrics: [{name: spent, sum: amount}]}
profiles: {nps: {}}
