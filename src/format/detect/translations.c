#include "format/detect/translations.h"

/* German, French, Spanish, Portuguese, Italian, Dutch, Polish, Russian, Chinese and Japanese. */
static const char *const translations[ROLE_WHERE] = {
    [ROLE_TIME] = "Zeitstempel|Uhrzeit|Zeit|Heure|Hora|Ora|Tijd|Czas|Время|时间|時刻|日時",
    [ROLE_DATE] = "Datum|Fecha|Data|Дата|日期|日付",
    [ROLE_SYMBOL] = "Symbole|Símbolo|Simbolo|Тикер|股票代码|代码",
    [ROLE_PRICE] = "Kurs|Preis|Zuletzt|Letzter|Prix|Cours|Dernier|Precio|Último|Preço|Prezzo|"
                   "Ultimo|Koers|Prijs|Laatste|Cena|Ostatnio|Цена|成交价|价格|価格",
    [ROLE_SIZE] = "Stück|Stücke|Stückzahl|Menge|Volumen|Anzahl|Quantité|Cantidad|Quantidade|"
                  "Quantità|Aantal|Wolumen|Объём|Объем|成交量|交易量|数量|出来高",
    [ROLE_BID] = "Geld|Geldkurs",
    [ROLE_ASK] = "Brief|Briefkurs",
    [ROLE_OPEN] = "Eröffnung|Eröffnungskurs|Eröffn|Erster|Ouverture|Ouv|Apertura|Abertura|Opening|"
                  "Otwarcie|Откр.|Открытие|开盘|开盘价|始値",
    [ROLE_HIGH] = "Hoch|Tageshoch|Höchstkurs|Plus haut|Haut|Máximo|Máxima|Massimo|Hoog|Najwyższy|"
                  "Najwyzszy|Max|Макс.|Максимум|最高|最高价|高|高値",
    [ROLE_LOW] = "Tief|Tagestief|Tiefstkurs|Plus bas|Bas|Mínimo|Mínima|Minimo|Laag|Najniższy|"
                 "Najnizszy|Min|Мин.|Минимум|最低|最低价|低|安値",
    [ROLE_CLOSE] = "Schluss|Schlusskurs|Clôture|Fermeture|Cierre|Fechamento|Chiusura|Slotkoers|"
                   "Zamknięcie|Zamkniecie|Закрытие|收盘|收盘价|終値",
};

const char *translations_of(enum role role)
{
    return translations[role];
}
