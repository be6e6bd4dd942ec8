package berthtest

import (
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFreeAddressIsGivenToNoOneElse(t *testing.T) {
	kept := map[string]bool{}
	for range 200 {
		addr := FreeAddr(t)
		require.False(t, kept[addr], "%s was returned twice", addr)
		kept[addr] = true
	}
	for range 2000 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		require.NoError(t, listener.Close())
		require.False(t, kept[listener.Addr().String()], "%s was given away", listener.Addr())
	}
}

func TestAFreeAddressRefusesCallsBetweenItsServers(t *testing.T) {
	addr := FreeAddr(t)
	for range 2 {
		_, err := net.Dial("tcp", addr)
		require.ErrorIs(t, err, syscall.ECONNREFUSED)

		listener, err := net.Listen("tcp", addr)
		require.NoError(t, err)
		call, err := net.Dial("tcp", addr)
		require.NoError(t, err)
		require.NoError(t, call.Close())
		require.NoError(t, listener.Close())
	}
}
