// Package node tests the built image in a cluster whose Pods really run. It touches a cluster only if
// USHER_TEST_CONTEXT names its context. USHER_TEST_IMAGE is the image, by default usher:dev.
// "make e2e-cluster" sets both, and "make e2e-node" also starts a cluster.
package node
