// Package protocol holds what the HTTP API takes and sends, for the server, the console and the CLI alike.
// The names of its types are those of the schemas in the OpenAPI document.
//
// What workers send is in model, so that a Go worker need not link the parser of DAGs.
package protocol

// DefaultAddress is where a server listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:7682"
