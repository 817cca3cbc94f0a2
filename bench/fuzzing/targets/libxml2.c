#include <libxml/parser.h>

__attribute__((constructor)) static void start(void) { xmlInitParser(); }

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    xmlFreeDoc(xmlReadMemory(data, size, "input.xml", NULL, XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING));
    xmlResetLastError();
    return 0;
}
