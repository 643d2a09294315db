// Package project holds the tests of rules that span the whole repository: the
// order of imports, and that the docs' code and links are real.
package project
