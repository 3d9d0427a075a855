// Package tcp is the fabric of polled, non-blocking TCP sockets.
//
// Ranks connect only when a batch needs it. Both ends know each message's
// size, so the stream carries no headers: a batch's messages to one peer go
// out in one writev, and a signal is one byte. GPU buffers are staged.
package tcp
