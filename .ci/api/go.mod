module sluice/ci/api

go 1.26.8

require (
	golang.org/x/exp v0.0.0-20260112195511-716be5621a96
	golang.org/x/tools v0.52.0
)

require (
	golang.org/x/mod v0.42.0 // indirect
	golang.org/x/sync v0.24.0 // indirect
)
