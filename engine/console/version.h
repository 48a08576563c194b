/* engine/console/version.h: the release that both programs report. */
#ifndef ENGINE_CONSOLE_VERSION_H
#define ENGINE_CONSOLE_VERSION_H

#define PORTCULLIS_VERSION "0.2.0"
#endif
