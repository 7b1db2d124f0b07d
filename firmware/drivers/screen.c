#include "drivers/screen.h"

#include <string.h>

#include "tb_font.h"

#define CELL_WIDTH (TB_FONT_WIDTH + 1)
#define LINE_CHARACTERS (TB_SCREEN_WIDTH / CELL_WIDTH)

enum { VERDICT_PAGE = 0, STATUS_PAGE = 2, CONFIDENCE_PAGE = 3, DETAIL_PAGE = 4, LEVEL_PAGE = 7 };

typedef struct {
    char text[LINE_CHARACTERS];
    size_t length;
} text_line_t;

static void append_character(text_line_t *line, char character) {
    if (line->length < LINE_CHARACTERS) {
        line->text[line->length++] = character;
    }
}

/* A letter outside ASCII takes one place, whatever its length in UTF-8. */
static void append(text_line_t *line, const char *text) {
    for (; *text; text++) {
        if (((uint8_t)*text & 0xC0) != 0x80) {
            append_character(line, *text);
        }
    }
}

static void append_number(text_line_t *line, uint32_t number, unsigned min_digits) {
    if (number >= 10 || min_digits > 1) {
        append_number(line, number / 10, min_digits > 1 ? min_digits - 1 : 1);
    }
    append_character(line, (char)('0' + number % 10));
}

static const uint8_t *glyph_of(char character) {
    char upper = character >= 'a' && character <= 'z' ? (char)(character - 'a' + 'A') : character;
    static const char characters[] = TB_FONT_CHARACTERS;
    const char *found = strchr(characters, upper);
    size_t index = found ? (size_t)(found - characters) : TB_FONT_UNKNOWN;
    return &tb_font_columns[index * TB_FONT_WIDTH];
}

static void draw(tb_screen_t *screen, unsigned page, const text_line_t *line) {
    for (size_t index = 0; index < line->length; index++) {
        memcpy(&screen->pages[page][index * CELL_WIDTH], glyph_of(line->text[index]), TB_FONT_WIDTH);
    }
}

/* Each of four pixels becomes two. */
static uint8_t doubled(unsigned four_pixels) {
    unsigned spread = (four_pixels | four_pixels << 2) & 0x33;
    return (uint8_t)(((spread | spread << 1) & 0x55) * 3);
}

/* Twice as tall, and twice as wide where that fits. */
static void draw_large(tb_screen_t *screen, unsigned page, const text_line_t *line) {
    unsigned width_scale = line->length <= LINE_CHARACTERS / 2 ? 2 : 1;
    draw(screen, page, line);
    for (size_t x = TB_SCREEN_WIDTH; x-- > 0;) {
        uint8_t column = screen->pages[page][x / width_scale];
        screen->pages[page][x] = doubled(column & 0x0F);
        screen->pages[page + 1][x] = doubled(column >> 4);
    }
}

/* Breaks between words, and cuts what the pages cannot hold. */
static void draw_wrapped(tb_screen_t *screen, unsigned page, unsigned end_page, const char *text) {
    for (; page < end_page && *text; page++) {
        size_t length = strlen(text);
        if (length > LINE_CHARACTERS) {
            for (length = LINE_CHARACTERS; length > 0 && text[length] != ' ';) {
                length--;
            }
        }
        text_line_t line = {.length = length > 0 ? length : LINE_CHARACTERS};
        memcpy(line.text, text, line.length);
        draw(screen, page, &line);
        text += line.length + (text[line.length] == ' ');
    }
}

static text_line_t status_line(const tb_panel_t *panel) {
    text_line_t line = {0};
    append(&line, panel->alarm ? "alarm  " : "");
    append(&line, panel->severity ? panel->severity : "");
    append(&line, panel->severity ? "  " : "");
    append(&line, panel->learning ? "learning" : "");
    return line;
}

static text_line_t confidence_line(const tb_panel_t *panel) {
    text_line_t line = {0};
    if (panel->condition == TB_CONDITION_HEALTHY || panel->condition == TB_CONDITION_FAULT) {
        append(&line, "confidence ");
        append_number(&line, panel->confidence_percent, 1);
        append(&line, "%");
    }
    return line;
}

static text_line_t level_line(const tb_panel_t *panel) {
    text_line_t line = {0};
    if (panel->has_level) {
        /* Of a mm/s. Rounding in two steps cannot overflow. */
        uint32_t hundredths = (panel->velocity_rms_um_s / 5 + 1) / 2;
        append_number(&line, hundredths / 100, 1);
        append(&line, ".");
        append_number(&line, hundredths % 100, 2);
        append(&line, " mm/s");
        if (panel->zone) {
            append(&line, "  zone ");
            append_character(&line, panel->zone);
        }
    }
    return line;
}

void tb_screen_draw(tb_screen_t *screen, const tb_panel_t *panel) {
    text_line_t status = status_line(panel), confidence = confidence_line(panel), level = level_line(panel);
    text_line_t verdict = {0};
    append(&verdict, panel->verdict);
    memset(screen, 0, sizeof *screen);
    draw(screen, STATUS_PAGE, &status);
    draw_large(screen, VERDICT_PAGE, &verdict);
    draw(screen, CONFIDENCE_PAGE, &confidence);
    draw_wrapped(screen, DETAIL_PAGE, LEVEL_PAGE, panel->detail);
    draw(screen, LEVEL_PAGE, &level);
}
