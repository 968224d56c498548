// Package api is the HTTP interface of a state folder's owner: its routes, the
// socket that they are served on, and the client that commands use.
package api
