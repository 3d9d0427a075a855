// Package tcp is the fabric of polled, non-blocking TCP sockets.
//
// Ranks connect only when a batch needs it. Both ends know each message's
// size, so a stream carries no headers, and a signal is one byte. A batch's
// small messages to one peer go out in one write (the path "tcp"). The pages of
// bulk are lent to the kernel instead of copied ("tcp/splice"). GPU buffers are
// staged.
package tcp
