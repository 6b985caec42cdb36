#include "head/package.h"

#include "cluster/stock.h"

#include <event2/buffer.h>
#include <fcntl.h>

bool cod_package_serve(struct evhttp_request *request)
{
	if (!cod_equal(evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)), COD_STOCK_PACKAGE_ROUTE))
		return false;

	/* The file is mapped and not copied, since anybody may ask and then be slow to read. */
	cod_autoclose int fd = open(COD_STOCK_PACKAGE_PATH, O_RDONLY | O_CLOEXEC);
	struct evbuffer_file_segment *package =
		fd < 0 ? NULL : evbuffer_file_segment_new(fd, 0, -1, EVBUF_FS_DISABLE_SENDFILE);
	bool found = false;
	if (package) {
		found = evbuffer_add_file_segment(evhttp_request_get_output_buffer(request), package, 0, -1) == 0;
		evbuffer_file_segment_free(package);
	}

	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "application/x-xz");
	evhttp_add_header(evhttp_request_get_output_headers(request), "Connection", "close");
	evhttp_send_reply(request, found ? HTTP_OK : HTTP_NOTFOUND, NULL, NULL);
	return true;
}
