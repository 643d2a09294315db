// Package faulttest checks every backend, and a worker on it, on a machine that
// misbehaves: a changed environment, removed files, a full disk, a suspended process.
// It has only tests.
package faulttest
