// Package stophook tests `bridle hook stop` under the real agent CLIs, against a scripted model.
package stophook
