package kubeapi

import (
	"errors"
	"sync"
)

// errNoAnswer stands for the errors that a requester may not read.
var errNoAnswer = errors.New("the API server did not answer; try again")

// A connection is a client that is made when a review first needs it.
type connection struct {
	mutex sync.Mutex
	api   *Client
}

func (c *connection) get(connect func() (*Client, error)) (*Client, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.api == nil {
		api, err := connect()
		if err != nil {
			return nil, errors.New("this server does not run in a cluster, or has no token")
		}
		c.api = api
	}
	return c.api, nil
}
