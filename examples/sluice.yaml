# Paths are relative to this file.
state: sluice-data
timezone: Asia/Shanghai

# Settings that all profiles inherit.
defaults:
  phone: {column: phone, country: CN}
  region: {province: province, area_code: area_code, table: regions.csv}
  cooldown: {days: 90, max: 1, scope: all}

# One profile for each survey. If there is only one, you can omit --profile.
profiles:
  nps:
    phone: {mobile_only: true}
