// Package config reads sluice.yaml.
package config
